---
# Wait for Galera, RabbitMQ and memcached together, then bring up HTTP services one after another.
# The hosts need PyMySQL.
#
#   openstack_hosts         the hosts to run on (all)
#   openstack_databases     galera:// targets, one for each node; all must be in one cluster (required)
#   openstack_brokers       amqp:// targets (required)
#   openstack_caches        memcached:// targets (required)
#   openstack_services      in the order that they need each other; each has a `name` and the `url` of its health
#                           check, and may have an `env_file` with its `variables`, and for when those change a
#                           systemd `unit` or a `restart` command
#   openstack_timeout       for the back ends together, and for each service (10m)
- name: Bring up an OpenStack-style stack
  hosts: "{{ openstack_hosts | default('all') }}"
  gather_facts: false
  tasks:
    - name: Check the variables
      ansible.builtin.assert:
        that: [openstack_databases is defined, openstack_brokers is defined, openstack_caches is defined]
        fail_msg: Set openstack_databases, openstack_brokers and openstack_caches, each to a list of targets.
        quiet: true

    - name: Wait for Galera, RabbitMQ and memcached
      readyhook.deploy.wait:
        targets: "{{ openstack_databases + openstack_brokers + openstack_caches }}"
        min_cluster_size: "{{ openstack_databases | length or omit }}"
        timeout: "{{ openstack_timeout | default('10m') }}"

    # By position, because Ansible prints a loop's items and these hold passwords.
    - name: Bring up the services in order
      ansible.builtin.include_tasks: tasks/openstack_service.yml
      loop: "{{ range(openstack_services | default([]) | length) | list }}"
      loop_control:
        loop_var: openstack_position
      vars:
        openstack_service: "{{ openstack_services[openstack_position] }}"
