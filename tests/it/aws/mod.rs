//! The guard and the comment on the real AWS provider.

mod with_tools {
    use crate::run::engines::Tool;
    use crate::support::{Aws, Sandbox, without_network};

    #[test]
    fn a_reader_of_an_s3_state_is_applied_after_its_upstream() {
        without_network(|| {
            let mut repo = Sandbox::with_engine(Tool::Terraform);
            let aws = Aws::start(&mut repo);
            let topic = "resource \"aws_sns_topic\" \"it\" { name = \"alerts\" }\n\
                         output \"arn\" { value = aws_sns_topic.it.arn }\n";
            let reader = "output \"arn\" { value = data.terraform_remote_state.up.outputs.arn }\n";
            repo.commit(&[
                ("up/main.tf", &(Aws::backend("up") + topic)),
                ("down/main.tf", &(Aws::backend("down") + &Aws::remote_state("up", "up") + reader)),
            ]);

            repo.tfripple(&["plan", "--all"]).success();
            repo.tfripple(&["apply", "--yes"]).success();

            assert!(aws.state("down").contains(":alerts"));
        });
    }
}
