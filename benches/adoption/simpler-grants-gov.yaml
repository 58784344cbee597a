units:
  - {match: "infra/**", workspace: default}
  - {match: ["infra/*/service", "infra/*/database"], vars: {environment_name: "{variant}"}}
  - {match: infra/networks, vars: {network_name: "{variant}"}}
