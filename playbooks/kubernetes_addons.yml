---
# Install Kubernetes add-ons on a cluster that may still be starting. The host needs kubectl and diff.
# It waits for the API server. Then it renders each manifest, applies it if the cluster differs, and waits for its objects.
# It applies on the server side and takes over conflicting fields. Objects that leave a manifest are not deleted.
# Put a CustomResourceDefinition in an earlier manifest than its objects.
#
#     ansible-playbook readyhook.deploy.kubernetes_addons -e '{"addons_manifests": ["templates/dns.yaml.j2"]}'
#
# addons_manifests    the templates, in order; relative paths start where ansible-playbook is run (required)
# addons_hosts        the hosts that run kubectl; one is enough (all)
# addons_kubeconfig   the kubeconfig on those hosts, which is waited for (as kubectl finds it)
# addons_context      its context (the current one)
# addons_directory    where the rendered manifests are kept, with mode 0600 (/etc/kubernetes/addons)
# addons_kubectl      the kubectl on those hosts (kubectl)
# addons_timeout      the limit for the API server, and again for each add-on (5m)
- name: Install Kubernetes add-ons
  hosts: "{{ addons_hosts | default('all') }}"
  gather_facts: false
  module_defaults:
    readyhook.deploy.wait:
      kubeconfig: "{{ addons_kubeconfig | default(omit) }}"
      context: "{{ addons_context | default(omit) }}"
      timeout: "{{ addons_timeout | default('5m') }}"
  tasks:
    - name: Check the variables
      ansible.builtin.assert:
        that:
          - addons_manifests is defined and addons_manifests is not string and addons_manifests | length > 0
          - addons_manifests | map('basename') | unique | list | length == addons_manifests | length
        fail_msg: addons_manifests must be a list of templates, each with a file name of its own
        quiet: true

    - name: Wait for the API server
      readyhook.deploy.wait:
        targets:
          - kube-api

    # One at a time, so that an add-on can use the kinds and the webhooks of those before it.
    - name: Install each add-on
      ansible.builtin.include_tasks: tasks/kubernetes_addon.yml
      loop: "{{ addons_manifests }}"
      loop_control:
        loop_var: addon_template
      vars:
        addon_name: "{{ addon_template | basename | regex_replace('[.]j2$', '') }}"
        addon_path: "{{ addons_directory | default('/etc/kubernetes/addons') }}/{{ addon_name }}"
        addon_flags: >-
          {{ ['--server-side', '--force-conflicts', '--field-manager', 'readyhook', '--filename', addon_path]
             + (['--kubeconfig', addons_kubeconfig] if addons_kubeconfig is defined else [])
             + (['--context', addons_context] if addons_context is defined else []) }}
