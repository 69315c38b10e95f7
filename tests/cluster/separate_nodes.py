"""Ray's fake nodes, each with its own copy of a job's files, as real machines have.

In one shared folder, a new node would delete them from under the other nodes' workers.
"""

import uuid

from ray._private import ray_constants
from ray.autoscaler._private.fake_multi_node.node_provider import FakeMultiNodeProvider


class Provider(FakeMultiNodeProvider):
    def _create_node_with_resources_and_labels(self, *arguments):
        with self.lock:
            ray_constants.DEFAULT_RUNTIME_ENV_DIR_NAME = f"resources-{uuid.uuid4().hex}"
            super()._create_node_with_resources_and_labels(*arguments)
