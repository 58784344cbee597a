//! What a remote module makes, by the words of its source.

/// Modules that are not named after the type that they make, by provider.
const MODULES: [(&str, &str, &str); 25] = [
    ("aws", "acm", "acm_certificate"),
    ("aws", "ec2_instance", "instance"),
    ("aws", "ecr", "ecr_repository"),
    ("aws", "ecs", "ecs_cluster"),
    ("aws", "efs", "efs_file_system"),
    ("aws", "eks", "eks_cluster"),
    ("aws", "lambda", "lambda_function"),
    ("aws", "rds", "db_instance"),
    ("aws", "rds_aurora", "rds_cluster"),
    ("aws", "secrets_manager", "secretsmanager_secret"),
    ("aws", "sns", "sns_topic"),
    ("aws", "sqs", "sqs_queue"),
    ("aws", "transit_gateway", "ec2_transit_gateway"),
    ("azurerm", "aks", "kubernetes_cluster"),
    ("azurerm", "eventhub", "eventhub_namespace"),
    ("azurerm", "keyvault_vault", "key_vault"),
    ("azurerm", "network_virtualnetwork", "virtual_network"),
    ("azurerm", "postgres_flexible_server", "postgresql_flexible_server"),
    ("azurerm", "resources_resourcegroup", "resource_group"),
    ("azurerm", "storage_storageaccount", "storage_account"),
    ("azurerm", "vnet", "virtual_network"),
    ("google", "cloud_dns", "dns_managed_zone"),
    ("google", "kubernetes_engine", "container_cluster"),
    ("google", "network", "compute_network"),
    ("google", "vpc", "compute_network"),
];

/// The resource type that `source` names: `aws_vpc` for `terraform-aws-modules/vpc/aws`. Where the
/// source names no provider, the type starts with `_`.
pub fn guessed_type(source: &str) -> Option<String> {
    let source = source.split('?').next()?.to_lowercase();
    let path = source.split_once("://").map_or(source.as_str(), |(_, path)| path);
    let mut words = path.split(|c: char| !c.is_ascii_alphanumeric());
    let provider = words.find_map(|word| match word {
        "aws" | "azurerm" | "google" => Some(word),
        "azure" => Some("azurerm"),
        _ => None,
    });
    let mut segments = path.rsplit('/').filter(|segment| !segment.is_empty());
    // A registry's address ends with the provider.
    let last = segments.next()?;
    let name = if Some(last) == provider { segments.next()? } else { last };
    let name = name.trim_end_matches(".git").replace('-', "_");
    let mut noun = name.rsplit_once("terraform_").map_or(name.as_str(), |(_, rest)| rest);
    for start in ["aws_", "azurerm_", "azure_", "google_", "avm_res_"] {
        noun = noun.strip_prefix(start).unwrap_or(noun);
    }
    let is_listed = |(owner, module, _): &&(&str, &str, &str)| {
        *module == noun && provider.map_or(*owner != "google", |provider| provider == *owner)
    };
    Some(match MODULES.iter().find(is_listed) {
        Some((provider, _, noun)) => format!("{provider}_{noun}"),
        None if provider.is_none() && noun == "vpc" => "aws_vpc".to_owned(),
        None => format!("{}_{noun}", provider.unwrap_or_default()),
    })
}

#[cfg(test)]
mod tests {
    use super::guessed_type;

    #[test]
    fn a_source_names_a_type_in_any_of_its_forms() {
        for (source, expected) in [
            ("terraform-aws-modules/vpc/aws", "aws_vpc"),
            ("tfr:///terraform-aws-modules/eks/aws?version=20.0.0", "aws_eks_cluster"),
            ("terraform-aws-modules/iam/aws//modules/iam-role", "aws_iam_role"),
            ("git@github.com:org/terraform-aws-s3-bucket.git?ref=v1", "aws_s3_bucket"),
            ("git::https://example.com/terraform-azurerm-v3.git//key_vault", "azurerm_key_vault"),
            ("terraform-google-modules/network/google", "google_compute_network"),
            ("./.terraform/modules/library/subnet", "_subnet"),
        ] {
            assert_eq!(guessed_type(source).as_deref(), Some(expected));
        }
    }
}
