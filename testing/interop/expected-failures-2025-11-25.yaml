server:
  # Sampling would let a provider use the client's model, outside any contract.
  - tools-call-sampling
  # A subscription would be a standing channel from a provider that no call attests.
  - resources-subscribe
  - resources-unsubscribe
client:
  # gcs does not sign in with OAuth.
  - auth/metadata-default
  - auth/metadata-var1
  - auth/metadata-var2
  - auth/metadata-var3
  - auth/basic-cimd
  - auth/scope-from-www-authenticate
  - auth/scope-from-scopes-supported
  - auth/scope-omitted-when-undefined
  - auth/scope-step-up
  - auth/scope-retry-limit
  - auth/token-endpoint-auth-basic
  - auth/token-endpoint-auth-post
  - auth/token-endpoint-auth-none
  - auth/pre-registration
