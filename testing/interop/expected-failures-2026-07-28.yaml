server:
  # Sampling would let a provider use the client's model, and roots would tell it the user's
  # folders, outside any contract. These scenarios need one or both.
  - input-required-result-basic-sampling
  - input-required-result-basic-list-roots
  - input-required-result-multiple-input-requests
  - input-required-result-capability-check
  # These two call a tool that needs sampling.
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400
