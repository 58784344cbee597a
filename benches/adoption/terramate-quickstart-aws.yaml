units:
  - {match: "stacks/opentofu/**", engine: tofu}
