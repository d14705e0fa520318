from deploy.local.chart import Chart
from deploy.local.control_plane import until
from deploy.local.objects import gang


def test_a_scheduler_name_has_one_leader_in_whichever_namespace_its_binders_run(world):
    (elsewhere := Chart(world.plane.kubeconfig, "elsewhere")).install()
    world.nodes(2)
    first = world.binder()
    until(lambda: first.logged("leading"))
    second = world.binder(rendered=elsewhere.render(), namespace="elsewhere")
    assert until(lambda: second.logged("standing by"))[0]["leader"].endswith("of namespace closeknit")
    world.submit(gang("early", 1))
    world.bound("early", 1)
    assert not second.logged("leading")
    first.process.terminate()
    first.process.wait()
    world.submit(gang("late", 1))
    until(lambda: second.logged("bound"))
    assert [one["gang"] for one in second.logged("bound")] == ["default/late"]
