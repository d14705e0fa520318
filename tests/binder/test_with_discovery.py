from closeknit.kube.client.fetching import get
from closeknit.kube.client.resources import CONFIG_MAPS
from closeknit.kube.client.writing import delete
from deploy.local import objects
from deploy.local.chart import NAMESPACE


def test_a_running_binder_picks_up_what_was_discovered(world, fabric):
    """The labels put each node under a leaf of its own, and the cables put a0 beside c0."""
    world.nodes(1, 1, 1)
    world.binder()
    world.submit(objects.job("pair", 2, annotations={"kueue.x-k8s.io/podset-required-topology": "leaf"}))
    world.told("pair", "leaf")
    fabric.cable([("A0.lab mlx5_0", "x"), ("b0 mlx5_0", "y"), ("c0 mlx5_0", "x"), ("x", "top"), ("y", "top")])
    try:
        done = fabric.closeknit("discover", "--configmap=cables", f"--kubeconfig={world.plane.kubeconfig}")
        assert done.stdout == "closeknit/cables now has 3 hosts, 3 switches, 2 links\n"
        assert sorted(world.bound("pair", 2)) == ["a0", "c0"]
    finally:
        delete(world.api, CONFIG_MAPS, get(world.api, CONFIG_MAPS, NAMESPACE, "cables"))
