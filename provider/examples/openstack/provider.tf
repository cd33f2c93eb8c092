terraform {
  required_providers {
    steady = { source = "steady-sdk/steady" }
  }
}

# It logs in with OS_CLOUD's entry in clouds.yaml, or with the OS_* variables.
provider "steady" {}
