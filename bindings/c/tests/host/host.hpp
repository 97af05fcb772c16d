// What the story and the misuse share.
#pragma once

#include <gcs_cap.h>

#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <string>

using nlohmann::json;

#define CHECK(condition) \
    ((condition) ? void() : (std::fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), std::abort()))

inline const uint8_t* bytes_of(const std::string& text) { return reinterpret_cast<const uint8_t*>(text.data()); }

inline std::string request_of(const char* method, const json& params) {
    return json{{"version", GCS_CAP_VERSION}, {"method", method}, {"params", params}}.dump();
}

inline json take(gcs_cap_bytes& reply) {
    json envelope = json::parse(reply.data, reply.data + reply.length);
    gcs_cap_bytes_free(&reply);
    return envelope;
}

void misuse();
