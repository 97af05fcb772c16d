name: gcs_capability
description: Lets an AI agent use any tool without being trusted with any.
version: 0.2.0
publish_to: none

environment:
  sdk: ^3.4.0
