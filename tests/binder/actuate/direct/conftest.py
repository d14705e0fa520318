def pytest_generate_tests(metafunc):
    if "variant" in metafunc.fixturenames:
        metafunc.parametrize(
            "variant", range(3 if metafunc.config.getoption("hypothesis_profile") == "proof" else 1)
        )
