"""Rules about Ansible tasks and the tools that they use."""


def test_ignored_wait(repo):
    repo.write("roles/b/tasks/main.yml", "- debug: var=elsewhere\n- ping:\n  register: reused\n- debug: var=reused\n")
    tasks = """
        - wait_for: port=1  # found
          ignore_errors: yes
        - block:
            - command: kubectl rollout status deploy/a  # found
          ignore_errors: true
        - uri: url=http://a/  # found
          register: reused
          until: reused.status == 200
          ignore_errors: true
        - readyhook.deploy.wait: {targets: [a]}  # found
          failed_when: false
        - wait_for: port=1
        - wait_for: port=1
          ignore_errors: "{{ ansible_check_mode }}"
        - wait_for: port=1
          ignore_errors: true
          register: here
        - fail:
          when: here is failed
        - wait_for: port=1
          ignore_errors: true
          register: elsewhere
        - wait_for: port=1
          ignore_errors: true  # noqa ignore-errors
        - wait_for: port=1
          ignore_errors: true  # only a warning
        - wait_for: port=1
          # the next task decides
          ignore_errors: true
        - wait_for: port=1  # found
          # when: a is defined
          ignore_errors: true
        - command: shopctl import
          register: ran
          until: ran.rc == 0 or "exists" in ran.stderr
          ignore_errors: true
        - cloud.volume: state=absent
          register: deleted
          until: not deleted.failed
          ignore_errors: true
        - package: name=optional
          register: installed
          until: installed is succeeded
          ignore_errors: true
        - command: a
          register: polled
          until: polled.stdout
          failed_when: false
        """
    repo.assert_marked("ignored-wait", "roles/a/tasks/main.yml", tasks)


def test_what_may_well_be_meant_is_left_alone(repo):
    tasks = """
        - {name: Wait until the claims are removed, command: kubectl wait pvc/a --for=delete, ignore_errors: true}
        - {name: Wait for it to start updating, command: oc wait mcp/a --for=condition=Updating, failed_when: false}
        - apt_key: {url: a, keyring: "{{ keyring }}"}
        """
    repo.write("a.yml", tasks)
    assert repo.findings() == []


def test_ignored_kubectl_error(repo):
    tasks = """
        - command: kubectl --server=http://a create -f a.yaml  # found
          ignore_errors: true
        - shell: cat a | {{ bin }}/oc apply -f -  # found
          failed_when: false
        - command: kubectl delete -f create.yaml
          ignore_errors: true
        - command: kubectl create ns a
          register: made
          ignore_errors: true
        - command: oc rsh client openstack volume create
          ignore_errors: true
        - command: echo kubectl create
          ignore_errors: true
        - command: kubectl create ns a
        """
    repo.assert_marked("ignored-kubectl-error", "a.yml", tasks)


def test_compose_v1(repo):
    tasks = """
        - docker_compose: project_src=.  # found
        - community.docker.docker_compose_v2: project_src=.
        - pip: name=docker-compose==1.29.2  # found
        - pip: name=docker-compose
        - set_fact:
            docker_compose: true
            docker_compose_version: v1.25.0  # found
            compose_version: 2.21.0
        """
    repo.assert_marked("compose-v1", "a.yml", tasks)


def test_apt_key_in_tasks(repo):
    tasks = """
        - apt_key: url=https://a/key  # found
        - apt_key: id=1 state=absent
        - apt_key: url=https://a/key keyring=/usr/share/keyrings/a.gpg
        - apt_key: url=https://a/key keyring=/etc/apt/trusted.gpg.d/a.gpg  # found
        - shell: curl https://a/key | sudo apt-key add -  # found
        - command: apt-key list
        - debug: msg="apt-key add is gone"
        """
    repo.assert_marked("apt-key", "a.yml", tasks)


def test_apt_key_in_a_charm(repo):
    code = '''
        import ops
        """Once this ran apt-key add."""
        run("curl {} | apt-key add -".format(url))  # found
        run(["apt-key", "adv", "--recv-keys", key])  # found
        log("do not use apt-key add")
        '''
    repo.assert_marked("apt-key", "src/charm.py", code)
