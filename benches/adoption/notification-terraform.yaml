units:
  - {match: "env/*/*", env: {ENVIRONMENT: "{dir.1}"}}
