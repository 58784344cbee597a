ignore: ["namespace-resources-cli-template/**"]
units:
  - match: "namespaces/*/*/resources"
    backend_config:
      - bucket=cloud-platform-terraform-state
      - key=cloud-platform-environments/{dir.1}/{dir.2}/terraform.tfstate
      - dynamodb_table=cloud-platform-environments-terraform-lock
      - region=eu-west-1
