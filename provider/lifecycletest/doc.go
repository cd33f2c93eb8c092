// Package lifecycletest takes one resource of any Terraform provider through the life cycles
// that lose or double objects, under real Terraform or OpenTofu. After each step it compares
// what the API truly holds with what the configuration says.
//
// It needs a Unix system, and terraform on PATH or the path of either program in
// TF_ACC_TERRAFORM_PATH. It downloads nothing, and passes on only PATH of the environment.
package lifecycletest
