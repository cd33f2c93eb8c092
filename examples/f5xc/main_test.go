package main

func Example() {
	main()
	// Output:
	// stored: [map[endpoint_subsets:map[] pool:map[kind:origin_pool name:blue namespace:prod tenant:acme-abcdefgh] priority:0 weight:1]]
	// pool blue: none
	// writes so far: 1
	// pool green: update
	//   ~ spec.default_route_pools.0.pool.name: "blue" -> "green"
	// writes so far: 2
}
