units:
  - match: "components/*"
    variants: [sbox, ithc, demo, test, stg, prod]
    var_files: ["environments/{variant}/{variant}.tfvars"]
    vars: {env: "{variant}", product: cft-platform, builtFrom: hmcts/azure-platform-terraform}
    backend_config:
      - subscription_id=04d27a32-7a07-48b3-95b8-3c8691e1a263
      - resource_group_name=azure-control-{variant}-rg
      - container_name=subscription-tfstate
      - key=UK South/cft-platform/azure-platform-terraform/{variant}/{name}/terraform.tfstate
  - {match: components/global, variants: [sbox, dev, ithc, demo, test, stg, prod]}
  - {match: components/shutter_static_webapp, variants: [sbox]}
  - {match: ["components/apim:prod", "components/apim-appgw:ithc", "components/pubsubappgateway:sbox"], exclude: true}
