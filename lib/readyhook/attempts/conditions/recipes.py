r"""Conditions for some well-known services, to copy.

### Ceph

```sh
readyhook wait 'cmd:ceph quorum_status -f json' --expect 'len(quorum_names) == len(monmap.mons)'
readyhook wait 'cmd:ceph osd stat -f json' --expect 'num_up_osds == num_osds and num_osds >= 3'
readyhook wait 'cmd:ceph health -f json' --expect 'status in ["HEALTH_OK", "HEALTH_WARN"]'
readyhook wait 'cmd:ceph status -f json' \
    --expect 'pgmap.num_pgs > 0 and all("active+clean" in each.state_name for each in pgmap.pgs_by_state)'
```

### OpenStack

A list's keys are the headings of its table.

```sh
readyhook wait 'cmd:openstack compute service list --service nova-compute -f json' \
    --expect 'len(self) >= 3 and all(service.State == "up" for service in self)'
readyhook wait 'cmd:openstack volume show data -f json' --expect 'status == "available"' --fail-if '"error" in status'
readyhook wait 'cmd:openstack stack show shop -f json' \
    --expect 'stack_status in ["CREATE_COMPLETE", "UPDATE_COMPLETE"]' --fail-if '"FAILED" in stack_status'
```

### Elasticsearch and OpenSearch

```sh
readyhook wait http://es:9200/_cluster/health --expect 'status in ["green", "yellow"] and number_of_nodes >= 3'
readyhook wait http://es:9200/_cluster/health --expect 'status == "green" and relocating_shards == 0'
```

### Patroni

`/primary` and `/replica` need no condition. For a whole cluster, with a leader and two replicas that follow it:

```sh
readyhook wait http://db1:8008/cluster --expect 'any(m.role == "leader" and m.state == "running" for m in members)' \
    --expect 'len([m for m in members if m.state == "streaming"]) >= 2'
```

The recipes have been run against a Ceph 16 monitor whose OSDs were down, and a Patroni 4.1 cluster of three. Those for
OpenStack and Elasticsearch have met written replies only.
"""
