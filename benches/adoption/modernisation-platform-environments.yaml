ignore: ["terraform/environments/*/*/*/**"]
units:
  - match: "terraform/environments/**"
    workspace: "{dir.2}-{variant}"
    var_files: []
    job: {environment: "{workspace}", values: {account: "{workspace}"}}
  - {match: "terraform/environments/*/*", job: {environment: "{workspace}-{name}"}}
