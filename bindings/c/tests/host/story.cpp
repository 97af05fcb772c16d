// A host like the GCS runtime: Asio's threads, its own SQLite and OpenSSL, and another Rust library.

#include <openssl/evp.h>
#include <sqlite3.h>

#include <atomic>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <future>

#include "host.hpp"

extern "C" uint64_t neighbour_sum(uint64_t last);

namespace {

using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using Signing = std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)>;

std::string hex_of(const uint8_t* bytes, size_t length) {
    std::string hex;
    for (size_t at = 0; at < length; at++) hex += {"0123456789abcdef"[bytes[at] >> 4], "0123456789abcdef"[bytes[at] & 15]};
    return hex;
}

// nlohmann sorts an object's members, so for these records it writes canonical JSON.
json signed_by(EVP_PKEY* planner, json plan) {
    std::string message = "gcs/runtime/plan/v1\n" + plan.dump();
    uint8_t signature[64], encoded[89];
    size_t length = sizeof signature;

    Signing signing(EVP_MD_CTX_new(), EVP_MD_CTX_free);
    EVP_DigestSignInit(signing.get(), nullptr, nullptr, nullptr, planner);
    CHECK(EVP_DigestSign(signing.get(), signature, &length, bytes_of(message), message.size()) == 1);
    EVP_EncodeBlock(encoded, signature, sizeof signature);
    plan["plan_signature"] = "ed25519:" + std::string(encoded, encoded + 88);
    return plan;
}

bool is_attested(json records, const std::string& public_key) {
    json claims = records["attestation"];
    std::string encoded = claims["intermediary_signature"].get<std::string>().substr(8);
    claims.erase("intermediary_signature");
    std::string message = "gcs/runtime/attestation/v1\n" + claims.dump(), data = records["sanitized_data"].dump();

    uint8_t raw[32], signature[66], hash[32];
    for (size_t at = 0; at < 32; at++) raw[at] = std::stoi(public_key.substr(8 + 2 * at, 2), nullptr, 16);
    EVP_DecodeBlock(signature, bytes_of(encoded), encoded.size());
    EVP_Digest(data.data(), data.size(), hash, nullptr, EVP_sha256(), nullptr);

    Key key(EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, nullptr, raw, sizeof raw), EVP_PKEY_free);
    Signing signing(EVP_MD_CTX_new(), EVP_MD_CTX_free);
    EVP_DigestVerifyInit(signing.get(), nullptr, nullptr, nullptr, key.get());
    return EVP_DigestVerify(signing.get(), signature, 64, bytes_of(message), message.size()) == 1 &&
           claims["provenance_hash"] == "sha256:" + hex_of(hash, sizeof hash);
}

struct Runtime {
    boost::asio::thread_pool threads{4};
    sqlite3* notes = nullptr;
    gcs_cap_tools* tools = nullptr;
    gcs_cap_admin* admin = nullptr;
    std::atomic<int> questions{0}, events{0}, ends{0};

    std::string run(const json& call) {
        const char* sql = call["capability_id"] == "note.write"  ? "INSERT INTO notes VALUES (?1) RETURNING 'kept'"
                          : call["capability_id"] == "note.read" ? "SELECT text FROM notes WHERE text LIKE ?1"
                                                                 : "DELETE FROM notes RETURNING ?1";
        sqlite3_stmt* statement = nullptr;
        CHECK(sqlite3_prepare_v2(notes, sql, -1, &statement, nullptr) == SQLITE_OK);
        sqlite3_bind_text(statement, 1, call["arguments"]["text"].get<std::string>().c_str(), -1, SQLITE_TRANSIENT);
        CHECK(sqlite3_step(statement) == SQLITE_ROW);

        std::string text = reinterpret_cast<const char*>(sqlite3_column_text(statement, 0));
        sqlite3_finalize(statement);
        return json(text).dump();
    }

    json administer(const char* method, const json& params = json::object()) {
        std::string request = request_of(method, params);
        gcs_cap_bytes reply;
        CHECK(gcs_cap_administer(admin, bytes_of(request), request.size(), &reply) == GCS_CAP_OK);
        return take(reply)["result"];
    }

    // It is begun on one of Asio's threads, and gives the whole envelope.
    std::future<json> begin(const char* method, const json& params) {
        auto* done = new std::promise<json>;
        auto finish = [](void* context, uint64_t, gcs_cap_status, const uint8_t* data, size_t length) {
            std::unique_ptr<std::promise<json>>(static_cast<std::promise<json>*>(context))
                ->set_value(json::parse(data, data + length));
        };

        auto future = done->get_future();
        boost::asio::post(threads, [this, done, finish, request = request_of(method, params)] {
            CHECK(gcs_cap_call_async(tools, bytes_of(request), request.size(), finish, done, nullptr) == GCS_CAP_OK);
        });
        return future;
    }

    std::future<json> call(const json& caller, const char* name, const char* text) {
        json proposal{{"tool_call_id", "call-1"}, {"tool_name", name}, {"arguments", {{"text", text}}},
                      {"reason", "It was asked for"}, {"expected_side_effects", "none"}};
        return begin("call", {{"caller", caller}, {"proposal", proposal}});
    }
};

void on_question(void* context, uint64_t id, gcs_cap_status, const uint8_t* data, size_t length) {
    auto* runtime = static_cast<Runtime*>(context);

    boost::asio::post(runtime->threads, [runtime, id, question = json::parse(data, data + length)] {
        bool is_for_person = question.contains("approve");
        runtime->questions += is_for_person;
        std::string reply = !is_for_person ? runtime->run(question["capability"])
                            : question["approve"]["request"]["arguments"]["text"] == "rude" ? "false"
                                                                                           : "true";
        CHECK(gcs_cap_reply(id, GCS_CAP_OK, bytes_of(reply), reply.size()) == GCS_CAP_OK);
        CHECK(gcs_cap_reply(id, GCS_CAP_OK, bytes_of(reply), reply.size()) == GCS_CAP_CLOSED);
    });
}

void on_event(void* context, uint64_t, gcs_cap_status status, const uint8_t*, size_t) {
    auto* runtime = static_cast<Runtime*>(context);
    ++(status == GCS_CAP_OK ? runtime->events : runtime->ends);
}

json declared(const char* id, const char* kind) {
    json schema = json::parse(R"({"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]})");
    return {{"capability_id", id}, {"class", kind}, {"description", "Works on a note."}, {"input_schema", schema}};
}

void story(const char* home) {
    Runtime runtime;
    CHECK(sqlite3_libversion_number() == SQLITE_VERSION_NUMBER && neighbour_sum(100) == 5050);
    sqlite3_open(":memory:", &runtime.notes);
    sqlite3_exec(runtime.notes, "CREATE TABLE notes (text)", nullptr, nullptr, nullptr);

    gcs_cap_host host{};
    host.size = sizeof host;
    host.context = &runtime;
    host.capability = host.approve = on_question;
    std::string settings = json{{"version", 1}, {"home", home}, {"node_name", "node-123"}}.dump();
    gcs_cap_bytes reply;
    CHECK(gcs_cap_open(bytes_of(settings), settings.size(), &host, &runtime.tools, &runtime.admin, &reply) == GCS_CAP_OK);
    std::string node_key = take(reply)["result"]["public_key"];
    CHECK(gcs_cap_subscribe(runtime.tools, on_event, &runtime, nullptr) == GCS_CAP_OK);

    json capabilities{declared("note.read", "read"), declared("note.write", "write"), declared("note.erase", "delete")};
    runtime.administer("add_capabilities", {{"name", "notes"}, {"capabilities", capabilities}});
    json shown = json::array();
    for (const json& entry : runtime.administer("proposed")) shown.push_back(entry["shown"]);
    runtime.administer("approve", {{"shown", shown}});

    Key planner(EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"), EVP_PKEY_free);
    uint8_t raw[32];
    size_t length = sizeof raw;
    EVP_PKEY_get_raw_public_key(planner.get(), raw, &length);
    json ceiling = json::parse(R"({"allowances": [{"capability": "note.*"}]})");
    runtime.administer("trust_planner", {{"public_key", "ed25519:" + hex_of(raw, length)}, {"ceiling", ceiling}});

    json plan = json::parse(R"({
        "request_id": "9c2b6f0a-44d1-4e7b-8a3c-1f5e7d9b2a60",
        "selected_elms": [{"elm_id": "reader", "version": "1", "role": "grounding", "capabilities": ["tool:note.read"]}],
        "constraints": {"max_tokens": 2000, "max_wall_ms": 600000, "max_spend": 0.05},
        "privacy_mode": "private_boundary",
        "attestation_requirements": {"require_tool_attestation": true, "min_reputation": 0.7},
        "tool_policy": {"require_dry_run": true, "human_approval": false, "allowlisted_domains": [], "allowlisted_paths": [],
                        "capability_whitelist": ["tool:note.read.readonly", "tool:note.write"]},
        "sandbox_profile": {"default_deny": true, "platform": "server_firecracker"}
    })");
    json ada{{"user", "ada"}, {"session", "chat"}, {"model_location", "local"}};
    auto hand_in = [&](const json& given) { return runtime.begin("accept_plan", {{"caller", ada}, {"plan", given}}).get(); };
    json widened = signed_by(planner.get(), plan);
    widened["tool_policy"]["capability_whitelist"].push_back("tool:note.erase");
    CHECK(hand_in(widened)["error"]["kind"] == "policy_denied");

    json accepted = hand_in(signed_by(planner.get(), plan))["result"];
    json caller = accepted["caller"], reader = accepted["experts"]["reader"];
    CHECK(runtime.call(caller, "note.write", "Léave at noon.").get()["result"]["status"] == "completed");
    for (auto [who, name] : {std::pair{caller, "note.erase"}, std::pair{reader, "note.write"}}) {
        json records = runtime.call(who, name, "x").get()["result"]["runtime"];
        CHECK(records["attestation"]["reason_code"] == "OUTSIDE_MANDATE" && is_attested(records, node_key));
    }

    std::vector<std::future<json>> reads;
    while (reads.size() < 20) reads.push_back(runtime.call(reader, "note.read", "%noon%"));
    for (auto& read : reads) {
        json records = read.get()["result"]["runtime"];
        CHECK(records["sanitized_data"]["plain_text"] == "Léave at noon." && is_attested(records, node_key));
        CHECK(records["attestation"]["request_id"] == plan["request_id"]);
        records["attestation"]["safe_to_memorize"] = true;
        CHECK(!is_attested(records, node_key));
    }
    CHECK(runtime.questions == 0);

    plan["request_id"] = "step-by-step";
    plan["tool_policy"]["human_approval"] = true;
    caller = hand_in(signed_by(planner.get(), plan))["result"]["caller"];
    CHECK(runtime.call(caller, "note.write", "rude").get()["result"]["error"]["kind"] == "approval_denied");
    CHECK(runtime.call(caller, "note.write", "kind").get()["result"]["status"] == "completed");
    CHECK(runtime.questions == 2 && runtime.administer("verify_log")["records"] > 40);

    gcs_cap_shutdown(runtime.admin);
    CHECK(runtime.events >= 20 && runtime.ends == 1 && neighbour_sum(3) == 6);
    runtime.threads.join();
    sqlite3_close(runtime.notes);
}

}  // namespace

int main(int count, char** words) {
    CHECK(count == 2 && gcs_cap_version() == GCS_CAP_VERSION);
    story(words[1]);
    misuse();
    std::puts("all holds");
}
