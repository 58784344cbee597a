ignore: ["templates/**"]
plan: {init_args: [-upgrade]}
units:
  - match: "**"
    variants: {files: "config/{variant}.tfvars.json"}
    var_files: ["config/{variant}.tfvars.json"]
    vars: {environment: "{variant}", config: "{variant}", azure_tags: '{"Product" : "Teacher services cloud"}'}
  - match: "**:development"
    backend_config: [resource_group_name=s189d01-tsc-dv-rg, storage_account_name=s189d01tsctfstatedv]
    vars: {resource_prefix: s189d01, resource_group_name: s189d01-tsc-dv-rg, managed_identity_name: s189d01-tsc-dv-id, alerting_resource_group_name: s189d01-tsc-mn-rg}
  - match: "**:test"
    backend_config: [resource_group_name=s189t01-tsc-ts-rg, storage_account_name=s189t01tsctfstatets]
    vars: {resource_prefix: s189t01, resource_group_name: s189t01-tsc-ts-rg, managed_identity_name: s189t01-tsc-ts-id, alerting_resource_group_name: s189t01-tsc-mn-rg}
  - match: "**:platform-test"
    backend_config: [resource_group_name=s189t01-tsc-pt-rg, storage_account_name=s189t01tsctfstatept]
    vars: {resource_prefix: s189t01, resource_group_name: s189t01-tsc-pt-rg, managed_identity_name: s189t01-tsc-pt-id}
  - match: "**:production"
    backend_config: [resource_group_name=s189p01-tsc-pd-rg, storage_account_name=s189p01tsctfstatepd]
    vars: {resource_prefix: s189p01, resource_group_name: s189p01-tsc-pd-rg, managed_identity_name: s189p01-tsc-pd-id, alerting_resource_group_name: s189p01-tsc-mn-rg}
  - {match: cluster/terraform_aks_cluster, backend_config: ["key={variant}.tfstate"]}
  - {match: cluster/terraform_kubernetes, backend_config: ["key={variant}_kubernetes.tfstate"]}
  - {match: airbyte/terraform, backend_config: ["key={variant}_airbyte.tfstate"]}
  - {match: alerting/terraform_logic_app, backend_config: ["key={variant}_alerting_la.tfstate"]}
  - {match: alerting/terraform_action_groups, backend_config: ["key={variant}_alerting_ag.tfstate"]}
  - {match: "custom_domains/**:development", backend_config: [resource_group_name=s189d01-tscdomains-rg, storage_account_name=s189d01tscdomainstf]}
  - {match: "custom_domains/**:production", backend_config: [resource_group_name=s189p01-tscdomains-rg, storage_account_name=s189p01tscdomainstf]}
  - {match: ["airbyte/*", cluster/terraform_kubernetes, "custom_domains/**"], setup: [sh, -c, 'git clone -b "$TAG" https://github.com/DFE-Digital/terraform-modules "vendor/modules/$INTO"'], env: {TAG: testing, INTO: aks}}
  - {match: "**:development", env: {TAG: main}}
  - {match: ["**:production", "custom_domains/**"], env: {TAG: stable}}
  - {match: "custom_domains/**", env: {INTO: domains}}
