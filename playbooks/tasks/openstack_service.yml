---
- name: Render the environment of {{ openstack_service.name }}
  readyhook.deploy.env_file:
    path: "{{ openstack_service.env_file }}"
    readers: [systemd]
    variables: "{{ openstack_service.variables }}"
    restarts: "{{ openstack_service.name if 'restart' in openstack_service or 'unit' in openstack_service else omit }}"
  when: "'env_file' in openstack_service"

# A task and not a handler, since the next service needs this one. It does nothing unless a restart is due.
- name: Restart {{ openstack_service.name }}
  readyhook.deploy.restart:
    name: "{{ openstack_service.name }}"
    unit: "{{ openstack_service.unit | default(omit) }}"
    command: "{{ openstack_service.restart | default(omit) }}"
    ready: ["{{ openstack_service.url }}"]
    timeout: "{{ openstack_timeout | default('10m') }}"
  when: "'env_file' in openstack_service and ('restart' in openstack_service or 'unit' in openstack_service)"

- name: Wait for {{ openstack_service.name }}
  readyhook.deploy.wait:
    targets: ["{{ openstack_service.url }}"]
    timeout: "{{ openstack_timeout | default('10m') }}"
