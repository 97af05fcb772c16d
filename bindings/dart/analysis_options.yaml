analyzer:
  language:
    strict-casts: true
    strict-inference: true
    strict-raw-types: true
formatter:
  page_width: 120
