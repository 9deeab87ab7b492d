# 100,000 tokens an hour for each API key, as the model server itself counts them.
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: llm}
spec:
  targetRefs: [{name: llm}]
  limits:
  - name: tokens
    algorithm: FixedWindow
    limit: 100000
    window: 1h
    match: [{pathPrefix: /v1, methods: [POST]}]
    key: [{from: Header, name: X-Api-Key}]
    whenKeyMissing: Deny
    costs: # a deposit, which the response's own figure replaces
    - {match: [{pathPrefix: /v1}], value: 2000}
    responseCost:
      jsonPointers:
      - /usage/prompt_tokens # OpenAI's chat completions
      - /usage/completion_tokens
      - /usage/input_tokens # OpenAI's responses and Anthropic's messages
      - /usage/output_tokens
