output "configuration" {
  description = "The configuration's name. Refer to it from whatever must wait for the rollout."
  value       = terraform_data.rollout.output.configuration
}
