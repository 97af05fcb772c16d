/* The C interface of the GCS Capability System. docs/c.md has its methods and their JSON. */

#ifndef GCS_CAP_H
#define GCS_CAP_H

/* Made by cbindgen. To change it, change the Rust and run UPDATE_HEADER=1 cargo test -p gcs-c header. */

#include <stddef.h>
#include <stdint.h>

/**
 * The `version` of all JSON that crosses this interface.
 */
#define GCS_CAP_VERSION 1

/**
 * The handle that administers. Keep it from code that a model steers.
 */
typedef struct gcs_cap_admin gcs_cap_admin;

/**
 * The handle that makes calls. It cannot approve any.
 */
typedef struct gcs_cap_tools gcs_cap_tools;

/**
 * How a function or a request ended.
 */
typedef int32_t gcs_cap_status;

/**
 * Takes a result, an event or a question. `json` lasts only until it returns.
 *
 * It may be called on any thread, and on several at once. It may use this library, and must not throw.
 */
typedef void (*gcs_cap_callback)(void *context, uint64_t id, gcs_cap_status status, const uint8_t *json, size_t length);

/**
 * The parts that a host brings. Set it to zeroes, and then set `size` and what you have.
 *
 * A question's `id` is answered with `gcs_cap_reply`: inside the callback, or later from any thread.
 */
typedef struct gcs_cap_host {
  /**
   * `sizeof(gcs_cap_host)`, so that later releases can add members.
   */
  size_t size;
  /**
   * Given to each of the others.
   */
  void *context;
  /**
   * Carries out a call of one of the host's own capabilities.
   */
  gcs_cap_callback capability;
  /**
   * Asks a person about a call.
   */
  gcs_cap_callback approve;
  /**
   * Gives or keeps a secret.
   */
  gcs_cap_callback secret;
  /**
   * Gives the command that runs a program in the host's sandbox.
   */
  gcs_cap_callback sandbox;
  /**
   * Reads and writes the host's store.
   */
  gcs_cap_callback store;
  /**
   * Keeps an asset in the host's memory.
   */
  gcs_cap_callback memory;
  /**
   * Is told that the question `id` needs no reply any more.
   */
  gcs_cap_callback withdraw;
  /**
   * Writes the 64 bytes of the Ed25519 signature of `message`, and returns `GCS_CAP_OK`. It must be
   * quick, and must not use this library.
   */
  gcs_cap_status (*sign)(void *context, const uint8_t *message, size_t length, uint8_t *signature);
  /**
   * Is told, last of all, that the shutdown is over and `context` is no longer used.
   */
  gcs_cap_callback closed;
} gcs_cap_host;

/**
 * JSON that the library gives away, for `gcs_cap_bytes_free`. It does not end with a zero byte.
 */
typedef struct gcs_cap_bytes {
  /**
   * Its first byte.
   */
  uint8_t *data;
  /**
   * How many it has.
   */
  size_t length;
} gcs_cap_bytes;

/**
 * The context of `gcs_cap_dart_forward`.
 */
typedef struct gcs_cap_dart_port {
  /**
   * Dart's `NativeApi.postCObject`.
   */
  uint8_t (*post)(int64_t port, void *message);
  /**
   * A `SendPort`'s `nativePort`.
   */
  int64_t port;
} gcs_cap_dart_port;

/**
 * It succeeded. A governed call that was denied or has failed is such a result too.
 */
#define GCS_CAP_OK 0

/**
 * The request was understood and has failed. The error's `kind` says why.
 */
#define GCS_CAP_FAILED 1

/**
 * A pointer is null, or the request is malformed.
 */
#define GCS_CAP_INVALID_ARGUMENT 2

/**
 * The handle, ticket or question is not, or no longer, open.
 */
#define GCS_CAP_CLOSED 3

/**
 * The request was cancelled.
 */
#define GCS_CAP_CANCELLED 4

/**
 * A fault in this library.
 */
#define GCS_CAP_INTERNAL 5

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * The `GCS_CAP_VERSION` of the library that is linked.
 */
uint32_t gcs_cap_version(void);

/**
 * Starts an intermediary with threads of its own, and gives its two handles. `host` and `reply` may be null.
 *
 * # Safety
 *
 * For all functions: a pointer is null, or is valid for the length or the type that goes with it. A
 * handle may be anything. Inputs are copied. `host`'s callbacks must work until the shutdown is over.
 */
gcs_cap_status gcs_cap_open(const uint8_t *settings,
                            size_t length,
                            const struct gcs_cap_host *host,
                            struct gcs_cap_tools **tools,
                            struct gcs_cap_admin **admin,
                            struct gcs_cap_bytes *reply);

/**
 * Makes a request of the calling handle, and waits for its result or its error.
 *
 * # Safety
 *
 * As for `gcs_cap_open`.
 */
gcs_cap_status gcs_cap_call(struct gcs_cap_tools *tools,
                            const uint8_t *request,
                            size_t length,
                            struct gcs_cap_bytes *reply);

/**
 * Begins a request of the calling handle. Unless that is refused here, `done` is called exactly once, with
 * the ticket and the result or the error. `ticket` may be null, and is written before that.
 *
 * # Safety
 *
 * As for `gcs_cap_open`. `done` must work with `context` until it has been called.
 */
gcs_cap_status gcs_cap_call_async(struct gcs_cap_tools *tools,
                                  const uint8_t *request,
                                  size_t length,
                                  gcs_cap_callback done,
                                  void *context,
                                  uint64_t *ticket);

/**
 * Like `gcs_cap_call`, for the administering handle.
 *
 * # Safety
 *
 * As for `gcs_cap_open`.
 */
gcs_cap_status gcs_cap_administer(struct gcs_cap_admin *admin,
                                  const uint8_t *request,
                                  size_t length,
                                  struct gcs_cap_bytes *reply);

/**
 * Like `gcs_cap_call_async`, for the administering handle.
 *
 * # Safety
 *
 * As for `gcs_cap_call_async`.
 */
gcs_cap_status gcs_cap_administer_async(struct gcs_cap_admin *admin,
                                        const uint8_t *request,
                                        size_t length,
                                        gcs_cap_callback done,
                                        void *context,
                                        uint64_t *ticket);

/**
 * Pushes each event to `listener`, in order, until the ticket is cancelled or the library is shut down.
 * Its last call has the status `GCS_CAP_CLOSED`.
 *
 * # Safety
 *
 * As for `gcs_cap_open`. `listener` must work with `context` until its last call.
 */
gcs_cap_status gcs_cap_subscribe(struct gcs_cap_tools *tools,
                                 gcs_cap_callback listener,
                                 void *context,
                                 uint64_t *ticket);

/**
 * Cancels a request or a subscription. A cancelled call still has an outcome, which says how far it got.
 */
gcs_cap_status gcs_cap_cancel(uint64_t ticket);

/**
 * Answers the question `id`: with `GCS_CAP_OK` and JSON, or with another status and a text that says why not.
 *
 * # Safety
 *
 * As for `gcs_cap_open`.
 */
gcs_cap_status gcs_cap_reply(uint64_t id, gcs_cap_status status, const uint8_t *bytes, size_t length);

/**
 * Frees what a function gave, and empties `bytes`. It may be null or empty.
 *
 * # Safety
 *
 * `bytes` is null, is zeroes, or is as this library left it.
 */
void gcs_cap_bytes_free(struct gcs_cap_bytes *bytes);

/**
 * Cancels all requests, waits until they are attested and their callbacks are over, and closes both handles.
 *
 * It takes null, and can be repeated. Inside a callback it does not wait, and `closed` tells of the end.
 */
void gcs_cap_shutdown(struct gcs_cap_admin *admin);

/**
 * A `gcs_cap_callback` whose context is a `gcs_cap_dart_port`. That port gets a `Uint8List` of `id` in
 * eight bytes, `status` in four, both little-endian, and `json`.
 *
 * # Safety
 *
 * `context` is null or points to a `gcs_cap_dart_port`, and `json` is null or has `length` bytes.
 */
void gcs_cap_dart_forward(void *context, uint64_t id, gcs_cap_status status, const uint8_t *json, size_t length);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* GCS_CAP_H */
