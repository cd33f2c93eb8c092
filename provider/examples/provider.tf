terraform {
  required_providers {
    steady = { source = "steady-sdk/steady" }
  }
}

# Credentials can also come from the environment, such as IONOS_TOKEN.
provider "steady" {
  ionos_profile   = "production"
  gce_credentials = "~/keys/terraform.json"
}
