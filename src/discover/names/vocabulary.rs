//! How providers spell types and names. A rule covers most, and the tables hold the exceptions.

use std::sync::Arc;

/// Types, without their provider, that are or find objects of another type.
const SYNONYMS: [(&str, &str); 15] = [
    ("alb", "lb"),
    ("alb_target_group", "lb_target_group"),
    ("app_service", "linux_web_app"),
    ("app_service_plan", "service_plan"),
    ("cognito_user_pools", "cognito_user_pool"),
    ("default_vpc", "vpc"),
    ("function_app", "linux_function_app"),
    ("key_vault_certificate_data", "key_vault_certificate"),
    ("kms_key", "kms_alias"),
    ("route_tables", "route_table"),
    ("s3_bucket_object", "s3_object"),
    ("secret_manager_secret_version_access", "secret_manager_secret_version"),
    ("security_groups", "security_group"),
    ("subnets", "subnet"),
    ("vpcs", "vpc"),
];

/// The arguments that hold a name where the rule of [`key_rank`] finds none, or the wrong one.
const KEYS: [(&str, &[&str]); 14] = [
    ("aws_acm_certificate", &["domain", "domain_name"]),
    ("aws_db_instance", &["db_instance_identifier", "identifier"]),
    ("aws_ecs_task_definition", &["task_definition", "family"]),
    ("aws_iam_openid_connect_provider", &["url"]),
    ("aws_key_pair", &["key_name"]),
    ("aws_kms_key", &["key_id"]),
    ("aws_s3_bucket_object", &["key"]),
    ("aws_s3_object", &["key"]),
    ("aws_secretsmanager_secret_version", &["secret_id"]),
    ("azuread_user", &["user_principal_name"]),
    ("github_team", &["slug", "name"]),
    ("google_secret_manager_secret_version", &["secret"]),
    ("google_secret_manager_secret_version_access", &["secret"]),
    ("vault_generic_secret", &["path"]),
];

/// The AWS objects that are found by their tags.
const TAGGED: [&str; 16] = [
    "ami",
    "ebs_volume",
    "ec2_transit_gateway",
    "ec2_transit_gateway_route_table",
    "efs_file_system",
    "eip",
    "instance",
    "internet_gateway",
    "lb",
    "nat_gateway",
    "route_table",
    "security_group",
    "subnet",
    "vpc",
    "vpc_endpoint",
    "vpc_peering_connection",
];

/// Arguments that say where an object is, besides those that end in `_name` or `_id`.
const PLACES: [&str; 12] = [
    "bucket",
    "instance",
    "key_ring",
    "mount",
    "namespace",
    "parent",
    "private_zone",
    "project",
    "region",
    "repository",
    "scope",
    "zone",
];

pub fn provider_of(block_type: &str) -> &str {
    block_type.split_once('_').map_or(block_type, |(provider, _)| provider)
}

/// `aws_subnets` and `azurerm_subnet` both give `subnet`.
pub fn noun_of(block_type: &str) -> &str {
    let noun = bare(block_type);
    SYNONYMS.iter().find(|(other, _)| *other == noun).map_or(noun, |(_, noun)| noun)
}

fn bare(block_type: &str) -> &str {
    let noun = block_type.split_once('_').map_or(block_type, |(_, noun)| noun);
    match provider_of(block_type) {
        "kubernetes" => noun.trim_end_matches("_v1"),
        _ => noun,
    }
}

/// Whether a data source gives every match, as `aws_subnets` does.
pub fn finds_many(data_type: &str) -> bool {
    bare(data_type).strip_suffix('s') == Some(noun_of(data_type))
}

pub fn is_same_kind(data_type: &str, resource_type: &str) -> bool {
    noun_of(data_type) == noun_of(resource_type)
}

/// Whether an attribute means the same in the data source as in the resource. The `arn` of a key is
/// not that of its alias.
pub fn mirrors(data_type: &str, resource_type: &str) -> bool {
    bare(data_type) == bare(resource_type)
}

pub fn is_tagged(block_type: &str) -> bool {
    provider_of(block_type) == "aws" && TAGGED.contains(&noun_of(block_type))
}

/// How likely `argument` is to hold the name of an object of this type. The least wins.
///
/// After `name` comes an argument that repeats the type's end, as `function_name` does for
/// `aws_lambda_function`.
pub fn key_rank(block_type: &str, argument: &str) -> Option<usize> {
    if let Some((_, keys)) = KEYS.iter().find(|(listed, _)| *listed == block_type) {
        return keys.iter().position(|key| *key == argument);
    }
    let stem = ["_name", "_id", "_identifier"].iter().find_map(|end| argument.strip_suffix(end));
    let start = block_type.strip_suffix(stem.unwrap_or(argument));
    match argument {
        "name" => Some(0),
        _ if start.is_some_and(|start| start.ends_with('_')) => Some(1),
        "display_name" => Some(2),
        _ => None,
    }
}

pub fn is_place(argument: &str) -> bool {
    let is_parent = argument.ends_with("_name") || argument.ends_with("_id");
    (is_parent && argument != "display_name") || PLACES.contains(&argument)
}

/// Every vault may have a `db-password`, so under these parents a name alone says nothing.
pub fn must_be_known(setting: &str) -> bool {
    ["bucket", "key_vault_id", "mount", "namespace", "repository"].contains(&setting)
}

/// Whether one name serves every region of an AWS account or a Google project.
pub fn is_global(block_type: &str) -> bool {
    let starts = |all: &[&str]| all.iter().any(|start| bare(block_type).starts_with(start));
    match provider_of(block_type) {
        "aws" => starts(&["cloudfront", "iam", "organizations", "route53_zone", "s3"]),
        "google" => {
            !starts(&["compute_address", "compute_region_", "compute_router", "compute_subnetwork"])
        }
        _ => false,
    }
}

/// `name` as its provider compares it.
pub fn canonical(block_type: &str, name: &str) -> Arc<str> {
    match block_type {
        "aws_route53_zone" => name.trim_end_matches('.').to_lowercase().into(),
        "github_team" => name.to_lowercase().replace(' ', "-").into(),
        _ if block_type.starts_with("azure") => name.to_lowercase().into(),
        _ => name.into(),
    }
}

pub fn is_same_name(block_type: &str, one: &str, other: &str) -> bool {
    canonical(block_type, one) == canonical(block_type, other)
}

#[cfg(test)]
mod tests {
    use super::key_rank;

    #[test]
    fn the_key_is_the_name_or_repeats_the_type() {
        for (block_type, argument, is_key) in [
            ("aws_s3_bucket", "bucket", true),
            ("aws_s3_bucket_policy", "bucket", false),
            ("aws_lambda_function", "function_name", true),
            ("aws_elasticache_replication_group", "replication_group_id", true),
            ("azurerm_api_management_product", "product_id", true),
            ("azurerm_api_management_product", "api_management_name", false),
            ("aws_db_instance", "name", false),
            ("aws_subnet", "net", false),
        ] {
            assert_eq!(key_rank(block_type, argument).is_some(), is_key, "{block_type} {argument}");
        }
    }
}
