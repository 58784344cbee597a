plan:
  init_args: ['-backend-config=assume_role={role_arn="arn:aws:iam::042130406152:role/GlobalGitHubActionAdmin"}', -upgrade]
