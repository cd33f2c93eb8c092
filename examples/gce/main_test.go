package main

func Example() {
	main()
	// Output:
	// stored image: projects/debian-cloud/global/images/family/debian-12
	//   debian-12: none
	//   family/debian-12: none
	//   debian-11: replace
	//   debian-12-bookworm-v20240213: replace
	// peer plan: update
	//   ~ peerAsn: 65001 -> 65002
	// ASN is 65002; address was 169.254.9.1 and is 169.254.9.1
}
