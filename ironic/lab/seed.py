"""Fills a new lab with a catalog, a few networks and two nodes. It adds only what is missing."""
import json, sys, time, urllib.request

auth, keystone, neutron, ironic, password = sys.argv[1:]
headers = {'Content-Type': 'application/json', 'X-OpenStack-Ironic-API-Version': '1.67'}

# Without "provisioning", Ironic's neutron interface refuses every change to a port.
NETWORKS = [
    # name, physical network, VLAN, subnet
    ('provisioning', 'physnet1', 2999, None),
    ('management', 'physnet1', 10, '10.10.0.0/16'),
    ('web', 'physnet1', 100, None),
    ('db', 'physnet1', 200, None),
    ('backup', 'physnet1', 300, None),
    ('storage', 'physnet1', 400, '10.40.0.0/16'),
    ('elsewhere', 'physnet2', 500, None),
]
NODES = [('node-1', 2), ('node-2', 4)]  # name, ports


def send(url, body=None, method=None):
    data = None if body is None else json.dumps(body).encode()
    return urllib.request.urlopen(urllib.request.Request(url, data, headers, method=method), timeout=120)


def call(url, body=None, method=None):
    return json.loads(send(url, body, method).read() or 'null')


def log_in():
    domain = {'id': 'default'}
    identity = {'methods': ['password'], 'password': {'user': {'name': 'admin', 'domain': domain, 'password': password}}}
    reply = send(keystone + '/v3/auth/tokens', {'auth': {'identity': identity, 'scope': {'project': {'name': 'admin', 'domain': domain}}}})
    headers['X-Auth-Token'] = reply.headers['X-Subject-Token']
    return json.load(reply)['token']['project']['id']


def add_service(kind, url):
    if call(f'{keystone}/v3/services?type={kind}')['services']:
        return
    service = call(keystone + '/v3/services', {'service': {'type': kind, 'name': kind}})['service']
    call(keystone + '/v3/endpoints', {'endpoint': {'service_id': service['id'], 'interface': 'public', 'region_id': 'RegionOne', 'url': url}})


def add_network(project, name, physical_network, vlan, subnet):
    if call(f'{neutron}/v2.0/networks?name={name}')['networks']:
        return
    network = call(neutron + '/v2.0/networks', {'network': {
        'name': name, 'project_id': project, 'shared': True, 'provider:network_type': 'vlan',
        'provider:physical_network': physical_network, 'provider:segmentation_id': vlan}})['network']
    if subnet:
        call(neutron + '/v2.0/subnets', {'subnet': {
            'network_id': network['id'], 'project_id': project, 'ip_version': 4, 'cidr': subnet, 'enable_dhcp': False}})


def add_node(number, name, ports):
    node = call(ironic + '/v1/nodes', {'name': name, 'driver': 'fake-hardware', 'resource_class': 'demo'})
    for i in range(ports):
        call(ironic + '/v1/ports', {
            'node_uuid': node['uuid'], 'address': f'52:54:00:00:{number:02x}:{i:02x}', 'physical_network': 'physnet1',
            'local_link_connection': {'switch_id': '02:00:00:00:00:01', 'port_id': f'{name}/{i}'}})
    for target, state in ('manage', 'manageable'), ('provide', 'available'), ('active', 'active'):
        call(f'{ironic}/v1/nodes/{name}/states/provision', {'target': target}, 'PUT')
        wait_until(lambda: is_idle_in(call(f'{ironic}/v1/nodes/{name}'), state), f'{name} to be {state}')


def is_idle_in(node, state):
    return node['provision_state'] == state and not node['reservation']


def wait_until(condition, what):
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            sys.exit('gave up waiting for ' + what)
        time.sleep(0.3)


project = 'lab'
if auth == 'keystone':
    project = log_in()
    add_service('network', neutron)
    add_service('baremetal', ironic)
for network in NETWORKS:
    add_network(project, *network)
wait_until(lambda: call(ironic + '/v1/drivers')['drivers'], "Ironic's conductor")
existing = [node['name'] for node in call(ironic + '/v1/nodes?resource_class=demo')['nodes']]
for number, (name, ports) in enumerate(NODES, 1):
    if name not in existing:
        add_node(number, name, ports)
