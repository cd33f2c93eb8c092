package provider

import (
	"maps"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/mapplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// The arguments have the names and defaults of google_compute_instance_template.
// Those that need more than a place in the document get it in instance_template_fields.go.

const serversChoice = " Default: the server's choice."

var templateArguments = gceArguments{
	"id":               {attribute: text(computed, "`projects/PROJECT/global/instanceTemplates/NAME`.")},
	"template_id":      {attribute: text(computed, "The server's number for this template.")},
	"self_link":        {attribute: text(computed, "Its URL.")},
	"self_link_unique": {attribute: text(computed, "Its URL with its number, which no later template of the same name has.")},
	"effective_labels": {attribute: schema.MapAttribute{
		Computed: true, ElementType: types.StringType, PlanModifiers: []planmodifier.Map{mapplanmodifier.UseStateForUnknown()},
		MarkdownDescription: "All labels of the instances, including those that Google's provider added.",
	}},

	"project": {attribute: text(defaulted, "The project's id. Default: the provider's `gce_project`.")},
	"region":  {attribute: text(defaulted, "The region of a subnetwork that is given by its name. Default: the provider's `gce_region`, or else the name is looked up.")},
	"name":    gceText("name", defaulted, "The template's name. Default: a unique one.", stringvalidator.LengthAtLeast(1)),
	"name_prefix": {attribute: text(optional, "The start of a unique name, which each replacement makes anew. Use it with `create_before_destroy`.",
		stringvalidator.LengthAtMost(maxNamePrefix), stringvalidator.ConflictsWith(path.MatchRoot("name")))},

	"description":                gceText("description", optional, "Free text about the template."),
	"instance_description":       gceText("properties.description", optional, "Free text about the instances."),
	"machine_type":               gceText("properties.machineType", required, "Such as `e2-small`.", stringvalidator.LengthAtLeast(1)),
	"min_cpu_platform":           gceText("properties.minCpuPlatform", optional, "Such as `Intel Skylake`."),
	"can_ip_forward":             gceFlag("properties.canIpForward", "Whether an instance may route packets for other addresses.").or(false),
	"key_revocation_action_type": gceText("properties.keyRevocationActionType", optional, "`STOP` stops an instance when its key is revoked."),
	"labels":                     gceMap("properties.labels", "Labels of the instances."),
	"resource_manager_tags":      gceMap("properties.resourceManagerTags", "Tags to bind to the instances, from `tagKeys/ID` to `tagValues/ID`."),
	"resource_policies":          gcePolicies("properties.resourcePolicies"),
	"tags":                       gceSet("properties.tags.items", optional, "Network tags of the instances."),
	"metadata":                   gceMap("properties.metadata.items", "Metadata of the instances."),
	"metadata_startup_script":    {attribute: text(optional, "Another way to set the key `startup-script` of `metadata`.")},
	"extra_json":                 gceExtraJSON("the template's `properties`", `{ privateIpv6GoogleAccess = "ENABLE_OUTBOUND_VM_ACCESS_TO_GOOGLE" }`),

	"disk":              gceBlocks("properties.disks", "A disk. At least one is required, and their order is no change.", diskArguments, listvalidator.IsRequired()),
	"network_interface": gceBlocks("properties.networkInterfaces", "An interface.", interfaceArguments),
	"scheduling":        gceBlock("properties.scheduling", "Where an instance runs, and when it may be stopped.", schedulingArguments),
	"service_account": gceBlocks("properties.serviceAccounts", "The identity of the instances. Without this block they have none.", gceArguments{
		"email":  gceText("email", defaulted, "Its address, or `default` for the project's own.").or("default"),
		"scopes": gceSet("scopes", required, "Links, or gcloud's short names such as `cloud-platform`."),
	}, listvalidator.SizeAtMost(1)),
	"guest_accelerator": gceBlocks("properties.guestAccelerators", "A kind of accelerator card.", gceArguments{
		"type":  gceText("acceleratorType", required, "Such as `nvidia-l4`."),
		"count": gceNumber("acceleratorCount", required, "How many. With 0, the block counts for nothing."),
	}),
	"shielded_instance_config": gceBlock("properties.shieldedInstanceConfig", "Shielded VM.", gceArguments{
		"enable_secure_boot":          gceFlag("enableSecureBoot", "Whether only signed components may boot.").or(false),
		"enable_vtpm":                 gceFlag("enableVtpm", "Whether there is a virtual TPM.").or(true),
		"enable_integrity_monitoring": gceFlag("enableIntegrityMonitoring", "Whether each boot is measured.").or(true),
	}),
	"confidential_instance_config": gceBlock("properties.confidentialInstanceConfig", "Confidential VM.", gceArguments{
		"enable_confidential_compute": gceFlag("enableConfidentialCompute", "Whether memory is encrypted.").or(false),
		"confidential_instance_type":  gceText("confidentialInstanceType", optional, "Such as `SEV` or `TDX`."),
	}),
	"advanced_machine_features": gceBlock("properties.advancedMachineFeatures", "Settings of the processor and the firmware.", gceArguments{
		"enable_nested_virtualization": gceFlag("enableNestedVirtualization", "Whether an instance can run virtual machines.").or(false),
		"enable_uefi_networking":       gceFlag("enableUefiNetworking", "Whether the firmware can use the network.").or(false),
		"threads_per_core":             gceNumber("threadsPerCore", optional, "1 turns simultaneous multithreading off."),
		"visible_core_count":           gceNumber("visibleCoreCount", optional, "How many cores an instance sees."),
		"turbo_mode":                   gceText("turboMode", optional, "Such as `ALL_CORE_MAX`."),
		"performance_monitoring_unit":  gceText("performanceMonitoringUnit", optional, "Such as `STANDARD`."),
	}),
	"network_performance_config": gceBlock("properties.networkPerformanceConfig", "The bandwidth of an instance.", gceArguments{
		"total_egress_bandwidth_tier": gceText("totalEgressBandwidthTier", required, "`DEFAULT` or `TIER_1`."),
	}),
	"reservation_affinity": gceBlock("properties.reservationAffinity", "The reservations that an instance may use.", gceArguments{
		"type":                 gceText("consumeReservationType", required, "Such as `NO_RESERVATION` or `SPECIFIC_RESERVATION`."),
		"specific_reservation": gceBlock("", "The label that picks the reservation.", specificReservationArguments),
	}),
}

var specificReservationArguments = gceArguments{
	"key":    gceText("key", required, "Such as `compute.googleapis.com/reservation-name`."),
	"values": gceList("values", required, "The label's values."),
}

var diskArguments = gceArguments{
	"source_image": gceText("initializeParams.sourceImage", optional,
		"An image or family, as `NAME`, `PROJECT/NAME`, `family/NAME`, `[projects/PROJECT/]global/images/[family/]NAME` or a link."),
	"resolved_image":         gceText("initializeParams.sourceImage", computed, "What `source_image` stood for when the template was made. A family stays a family."),
	"source_snapshot":        gceText("initializeParams.sourceSnapshot", optional, "A snapshot, in place of an image."),
	"source":                 gceText("source", optional, "An existing disk, in place of a new one."),
	"boot":                   gceFlag("boot", "Default: the first disk boots, unless another says that it does."),
	"auto_delete":            gceFlag("autoDelete", "Whether it is deleted with its instance.").or(true),
	"device_name":            gceText("deviceName", defaulted, "The name that the guest sees."+serversChoice),
	"mode":                   gceText("mode", defaulted, "`READ_WRITE` or `READ_ONLY`.").or("READ_WRITE"),
	"type":                   gceText("type", defaulted, "`PERSISTENT`, or `SCRATCH` for an empty local SSD.").or("PERSISTENT"),
	"interface":              gceText("interface", defaulted, "`SCSI` or `NVME`."+serversChoice),
	"disk_name":              gceText("initializeParams.diskName", optional, "Default: the instance's name."),
	"disk_size_gb":           gceInt64("initializeParams.diskSizeGb", defaulted, "Default: the size of its image."),
	"disk_type":              gceText("initializeParams.diskType", defaulted, "Such as `pd-ssd`."+serversChoice),
	"provisioned_iops":       gceInt64("initializeParams.provisionedIops", defaulted, "Operations per second."+serversChoice),
	"provisioned_throughput": gceInt64("initializeParams.provisionedThroughput", defaulted, "MiB per second."+serversChoice),
	"storage_pool":           gceText("initializeParams.storagePool", optional, "A link to the pool that holds it."),
	"labels":                 gceMap("initializeParams.labels", "Labels of the disk."),
	"resource_manager_tags":  gceMap("initializeParams.resourceManagerTags", "Tags to bind to the disk."),
	"resource_policies":      gcePolicies("initializeParams.resourcePolicies"),
	"guest_os_features":      gceFeatures("guestOsFeatures"),
	"extra_json":             gceExtraJSON("the disk", "{ initializeParams = { enableConfidentialCompute = true } }"),

	"disk_encryption_key":            gceBlock("diskEncryptionKey", "The key that encrypts the disk.", kmsKeyArguments(required)),
	"source_image_encryption_key":    gceBlock("initializeParams.sourceImageEncryptionKey", "The key of the image.", sourceKeyArguments()),
	"source_snapshot_encryption_key": gceBlock("initializeParams.sourceSnapshotEncryptionKey", "The key of the snapshot.", sourceKeyArguments()),
}

func kmsKeyArguments(link use) gceArguments {
	return gceArguments{
		"kms_key_self_link":       gceText("kmsKeyName", link, "A key in Cloud KMS."),
		"kms_key_service_account": gceText("kmsKeyServiceAccount", optional, "The account that uses it. Default: Compute Engine's own."),
	}
}

func sourceKeyArguments() gceArguments {
	args := kmsKeyArguments(optional)
	maps.Copy(args, gceArguments{
		"raw_key":           gceSecret("rawKey", "A key of your own, in base64."),
		"rsa_encrypted_key": gceSecret("rsaEncryptedKey", "A key of your own, wrapped with Google's public key."),
	})
	return args
}

var interfaceArguments = gceArguments{
	"name":                        gceText("name", computed, "Such as `nic0`."),
	"network":                     gceText("network", defaulted, "`NAME`, `PROJECT/NAME` or a link. Default: the subnetwork's, or else `default`."),
	"subnetwork":                  gceText("subnetwork", defaulted, "`NAME`, `REGION/NAME`, `PROJECT/REGION/NAME` or a link."),
	"subnetwork_project":          {attribute: text(defaulted, "The project of a subnetwork that is given without one. Default: the template's.")},
	"network_attachment":          gceText("networkAttachment", optional, "A link to a network attachment."),
	"network_ip":                  gceText("networkIP", optional, "A private IPv4 address. Default: each instance gets its own."),
	"nic_type":                    gceText("nicType", optional, "Such as `GVNIC`."),
	"queue_count":                 gceNumber("queueCount", optional, "The number of queues in each direction."),
	"stack_type":                  gceText("stackType", defaulted, "Such as `IPV4_IPV6`. Unset acts as `IPV4_ONLY`."),
	"igmp_query":                  gceText("igmpQuery", optional, "Such as `IGMP_QUERY_V2`."),
	"ipv6_address":                gceText("ipv6Address", optional, "An internal IPv6 address."),
	"internal_ipv6_prefix_length": gceNumber("internalIpv6PrefixLength", optional, "The length of that address's prefix."),
	"ipv6_access_type":            gceText("ipv6AccessType", computed, "`INTERNAL` or `EXTERNAL`, as the subnetwork has it."),
	"extra_json":                  gceExtraJSON("the interface", "{ accessConfigs = [{ setPublicPtr = true }] }"),

	"access_config": gceBlocks("accessConfigs", "A public IPv4 address. Without this block there is none.", gceArguments{
		"nat_ip":       gceText("natIP", optional, "A reserved address. Default: each instance gets its own."),
		"network_tier": gceText("networkTier", defaulted, "Such as `PREMIUM` or `STANDARD`."+serversChoice),
		"name":         gceText("name", defaulted, "The name of this configuration."+serversChoice),
	}, listvalidator.SizeAtMost(1)),
	"ipv6_access_config": gceBlocks("ipv6AccessConfigs", "A public IPv6 range.", gceArguments{
		"network_tier": gceText("networkTier", required, "Such as `PREMIUM`."),
		"name":         gceText("name", computed, "The name of this configuration."),
	}, listvalidator.SizeAtMost(1)),
	"alias_ip_range": gceBlocks("aliasIpRanges", "A further range of private addresses.", gceArguments{
		"ip_cidr_range":         gceText("ipCidrRange", required, "A size, such as `/24`."),
		"subnetwork_range_name": gceText("subnetworkRangeName", optional, "The secondary range to take it from. Default: the primary one."),
	}),
}

var schedulingArguments = gceArguments{
	"preemptible":                 gceFlag("preemptible", "Whether Google may stop an instance at any time. Default `false`, except with `SPOT`."),
	"automatic_restart":           gceFlag("automaticRestart", "Whether an instance that Google stopped starts again. Default `true`, unless it is preemptible."),
	"on_host_maintenance":         gceText("onHostMaintenance", defaulted, "`MIGRATE` or `TERMINATE`."+serversChoice),
	"provisioning_model":          gceText("provisioningModel", defaulted, "Such as `STANDARD` or `SPOT`."+serversChoice),
	"instance_termination_action": gceText("instanceTerminationAction", defaulted, "`STOP` or `DELETE`."+serversChoice),
	"termination_time":            gceText("terminationTime", optional, "When an instance ends, in RFC 3339."),
	"min_node_cpus":               gceNumber("minNodeCpus", optional, "The fewest CPUs that an instance takes on a sole-tenant node."),
	"availability_domain":         gceNumber("availabilityDomain", optional, "The domain in a spread placement policy."),
	"host_error_timeout_seconds":  gceNumber("hostErrorTimeoutSeconds", optional, "How long a host may be silent."),

	"max_run_duration":           gceDuration("maxRunDuration", "How long an instance may run."),
	"local_ssd_recovery_timeout": gceDuration("localSsdRecoveryTimeout", "How long to wait for the data of a local SSD after a host error."),
	"on_instance_stop_action": gceBlock("onInstanceStopAction", "What happens when the run ends with `STOP`.", gceArguments{
		"discard_local_ssd": gceFlag("discardLocalSsd", "Whether the data of local SSDs is dropped.").or(false),
	}),
	"node_affinities": gceBlocks("nodeAffinities", "A condition on the labels of sole-tenant nodes.", gceArguments{
		"key":      gceText("key", required, "The label."),
		"operator": gceText("operator", required, "`IN` or `NOT_IN`."),
		"values":   gceSet("values", required, "The label's values."),
	}),
}

func gceDuration(api, doc string) gceArgument {
	return gceBlock(api, doc, gceArguments{
		"seconds": gceInt64("seconds", required, "Whole seconds."),
		"nanos":   gceNumber("nanos", optional, "The rest, in nanoseconds."),
	})
}

// gcePolicies takes links too, although a template holds only the names of its policies.
func gcePolicies(api string) gceArgument {
	arg := gceList(api, optional, "Resource policies, by name or link.")
	arg.field.ToAPI = eachText(func(link string) any { return lastSegment(link) })
	return arg
}

// gceFeatures is a list of names, each of which the API wraps in an object.
func gceFeatures(api string) gceArgument {
	arg := gceList(api, optional, "Features of the guest, such as `GVNIC`.")
	arg.field.ToAPI = eachText(func(name string) any { return map[string]any{"type": name} })
	arg.field.FromAPI = eachObject(func(_ int, feature map[string]any) any { return feature["type"] })
	return arg
}

func gceExtraJSON(of, example string) gceArgument {
	doc := "Fields of " + of + " that have no argument, as a JSON object in the API's spelling, such as `jsonencode(" + example + ")`."
	return gceArgument{attribute: text(optional, doc, jsonObject)}
}
