server:
  # Sampling would let a provider use the client's model, outside any contract.
  - tools-call-sampling
  # A subscription would be a standing channel from a provider that no call attests.
  - resources-subscribe
  - resources-unsubscribe
