import pytest


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("-----\nLLDP neighbors:\n-----\nInterface:    eth0, via: LLDP", "lldpctl -f json"),
        ("lldp.eth0.via=LLDP", "lldpctl -f json"),
        ("=== ROCm System Management Interface ===\n  GPU0  GPU1\nGPU0  0  XGMI", "rocm-smi"),
        ("  JOBID PARTITION NAME\n 12 gpu train", "squeue"),
        ("ibwarn: [1] mad_rpc_open_port: can't open UMAD port ((null):0)", "as root"),
    ],
)
def test_the_refusal_says_what_to_do(refusal, text, advice):
    assert advice in refusal(f=text)
