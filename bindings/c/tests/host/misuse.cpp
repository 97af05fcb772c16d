// Null, empty, malformed and repeated arguments.

#include <future>

#include "host.hpp"

namespace {

void finish(void* context, uint64_t, gcs_cap_status status, const uint8_t*, size_t) {
    std::unique_ptr<std::promise<gcs_cap_status>>(static_cast<std::promise<gcs_cap_status>*>(context))->set_value(status);
}

std::vector<std::string> malformed() {
    std::string call = R"({"version":1,"method":"call","params":)";
    return {
        " ", "null", "[]", "{", "{}", std::string("\0", 1), "\xff\xfe", std::string(100000, '['),
        R"({"version":2,"method":"tools"})", R"({"version":1,"version":1,"method":"tools"})",
        R"({"version":1,"method":"none"})", R"({"version":1,"method":"\ud800"})",
        call + "{}}", call + "7}", call + R"({"caller":{"user":"a"}}})",
        call + R"({"caller":{"user":"a"},"proposal":{"tool_name":"a.b","arguments":123456789012345678901234567890}}})",
        call + R"({"caller":{"user":"a"},"proposal":{"tool_name":"a.b","arguments":)" + std::string(100000, '[') +
            std::string(100000, ']') + "}}}",
    };
}

}  // namespace

void misuse() {
    const auto INVALID = GCS_CAP_INVALID_ARGUMENT;
    std::string settings = R"({"version":1})", good = request_of("tools", {{"caller", {{"user", "ada"}}}});
    gcs_cap_tools* tools = nullptr;
    gcs_cap_admin* admin = nullptr;
    gcs_cap_bytes reply{};
    gcs_cap_host unsized{};

    CHECK(gcs_cap_open(nullptr, 5, nullptr, &tools, &admin, nullptr) == INVALID);
    CHECK(gcs_cap_open(bytes_of(settings), 0, nullptr, &tools, &admin, nullptr) == INVALID);
    CHECK(gcs_cap_open(bytes_of(settings), settings.size(), nullptr, nullptr, &admin, nullptr) == INVALID);
    CHECK(gcs_cap_open(bytes_of(settings), settings.size(), &unsized, &tools, &admin, nullptr) == INVALID);
    for (const std::string& text : malformed()) {
        CHECK(gcs_cap_open(bytes_of(text), text.size(), nullptr, &tools, &admin, nullptr) == INVALID && !tools && !admin);
    }

    for (int round = 0; round < 3; round++) {
        CHECK(gcs_cap_open(bytes_of(settings), settings.size(), nullptr, &tools, &admin, nullptr) == GCS_CAP_OK);
        for (const std::string& text : malformed()) {
            CHECK(gcs_cap_call(tools, bytes_of(text), text.size(), &reply) == INVALID);
            CHECK(take(reply)["error"]["message"].is_string());
            CHECK(gcs_cap_administer(admin, bytes_of(text), text.size(), nullptr) == INVALID);

            auto* done = new std::promise<gcs_cap_status>;
            auto ended = done->get_future();
            CHECK(gcs_cap_call_async(tools, bytes_of(text), text.size(), finish, done, nullptr) == GCS_CAP_OK);
            CHECK(ended.get() == INVALID);
        }

        CHECK(gcs_cap_call(nullptr, bytes_of(good), good.size(), nullptr) == INVALID);
        CHECK(gcs_cap_call(tools, nullptr, good.size(), nullptr) == INVALID);
        CHECK(gcs_cap_call(tools, bytes_of(good), 0, nullptr) == INVALID);
        CHECK(gcs_cap_call(tools, bytes_of(good), SIZE_MAX, nullptr) == INVALID);
        CHECK(gcs_cap_call(reinterpret_cast<gcs_cap_tools*>(&reply), bytes_of(good), good.size(), nullptr) == GCS_CAP_CLOSED);
        CHECK(gcs_cap_administer(reinterpret_cast<gcs_cap_admin*>(tools), bytes_of(good), good.size(), nullptr) == INVALID);
        CHECK(gcs_cap_call_async(tools, bytes_of(good), good.size(), nullptr, nullptr, nullptr) == INVALID);
        CHECK(gcs_cap_administer_async(nullptr, nullptr, 0, nullptr, nullptr, nullptr) == INVALID);
        CHECK(gcs_cap_subscribe(tools, nullptr, nullptr, nullptr) == INVALID);
        CHECK(gcs_cap_cancel(0) == GCS_CAP_CLOSED && gcs_cap_reply(0, GCS_CAP_OK, nullptr, 9) == GCS_CAP_CLOSED);
        gcs_cap_dart_forward(nullptr, 0, GCS_CAP_OK, nullptr, 0);

        gcs_cap_shutdown(nullptr);
        gcs_cap_shutdown(reinterpret_cast<gcs_cap_admin*>(tools));
        CHECK(gcs_cap_call(tools, bytes_of(good), good.size(), &reply) == GCS_CAP_OK);
        for (int again = 0; again < 2; again++) {
            gcs_cap_bytes_free(&reply);
            gcs_cap_bytes_free(nullptr);
            gcs_cap_shutdown(admin);
            CHECK(gcs_cap_call(tools, bytes_of(good), good.size(), nullptr) == GCS_CAP_CLOSED);
        }
    }
}
