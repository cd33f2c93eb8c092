"""Stands in for a switch driver: binds bare-metal ports and appends to switch.log what a switch would be told.

A link whose switch_info is "broken" fails to bind."""
import json, os
from neutron.services.trunk.drivers import base
from neutron_lib.callbacks import events, registry, resources
from neutron_lib.plugins.ml2 import api
from oslo_config import cfg


def record(op, **fields):
    with open(os.path.join(cfg.CONF.state_path, '..', 'switch.log'), 'a') as f:
        print(json.dumps(dict(op=op, **fields)), file=f)


def link(op, port, context):
    profile = port['binding:profile']
    record(op, vif=port['id'], ports=sorted(l.get('port_id', '') for l in profile['local_link_information']),
           bond=profile.get('local_group_information', {}).get('bond_mode'),
           untagged=context.network.network_segments[0][api.SEGMENTATION_ID],
           tagged=sorted(s['segmentation_id'] for s in port.get('trunk_details', {}).get('sub_ports', [])))


def bound(port):
    return port['binding:vif_type'] == 'other'


class Trunks(base.DriverBase):
    is_loaded = True

    def __init__(self):
        super().__init__('labswitch', ('other',), ('vlan',), can_trunk_bound_port=True)
        for event in events.AFTER_CREATE, events.AFTER_DELETE:
            registry.subscribe(self.changed, resources.SUBPORTS, event)
            registry.subscribe(self.changed, resources.TRUNK, event)

    def changed(self, resource, event, trigger, payload):
        trunk = payload.states[0]
        subports = payload.metadata.get('subports', trunk.sub_ports)
        record('tag' if event == events.AFTER_CREATE else 'untag', vif=trunk.port_id,
               vlans=sorted(s.segmentation_id for s in subports))


class Switch(api.MechanismDriver):
    connectivity = 'l2'

    def initialize(self):
        self.trunks = Trunks()

    def bind_port(self, context):
        port = context.current
        links = (port['binding:profile'] or {}).get('local_link_information')
        if port['binding:vnic_type'] != 'baremetal' or not links or any(l.get('switch_info') == 'broken' for l in links):
            return
        context.set_binding(context.segments_to_bind[0][api.ID], 'other', {'connectivity': 'l2'}, status='ACTIVE')

    def update_port_postcommit(self, context):
        if bound(context.current) and not bound(context.original):
            link('plug', context.current, context)
        elif bound(context.original) and not bound(context.current):
            link('unplug', context.original, context)

    def delete_port_postcommit(self, context):
        if bound(context.current):
            link('unplug', context.current, context)
