import pytest

from closeknit.adapters.kubernetes.devices.dra.cel import Expression

ATTRIBUTES = {
    "name": {"string": "NVIDIA H100 80GB"},
    "address": {"string": "10.1.2.3"},
    "numa": {"ints": [0, 2]},
    "cuda": {"versions": ["12.4.0", "13.0.0"]},
}


def holds(expression):
    return Expression(expression.replace("own.", "device.attributes['d'].")).holds("d", ATTRIBUTES, {})


@pytest.mark.parametrize(
    "expression",
    [
        "own.name.find('[A-Z][0-9]+') == 'H100' && own.name.find('x+') == ''",
        "own.name.findAll('[0-9]+') == ['100', '80'] && own.name.findAll('([0-9])+', 1) == ['100']",
        "own.numa.isSorted() && ![2, 1].isSorted() && own.numa.sum() == 2 && [0.5, 1.0].sum() == 1.5",
        "own.numa.max() == 2 && ['b', 'a'].min() == 'a'",
        "[1, 2, 1].indexOf(1) == 0 && [1, 2, 1].lastIndexOf(1) == 2 && own.numa.indexOf(5) == -1",
        "own.name.indexOf('H') == 7 && own.numa.includes(2) && !own.name.includes('H100')",
        "own.cuda.includes(semver('13.0.0'))",
        "sets.contains(own.numa, [2]) && sets.intersects([1], [1, 2]) && !sets.equivalent([1], [2])",
        "[2, 1, 2].distinct().sort() == [1, 2] && lists.range(3).reverse() == [2, 1, 0]",
        "own.numa.all(at, node, node == 2 * at) && {'a': 1}.transformList(k, v, k) == ['a']",
        "isIP(own.address) && !isIP('010.1.2.3') && !isIP('::ffff:1.2.3.4') && !isIP('fe80::1%eth0')",
        "ip(own.address).family() == 4 && ip(own.address).isGlobalUnicast() && !ip('::1').isGlobalUnicast()",
        "ip('ff02::1').isLinkLocalMulticast() && ip('169.254.0.1').isLinkLocalUnicast()",
        "string(ip('2001:DB8:0::1')) == '2001:db8::1' && !ip.isCanonical('2001:DB8::1')",
        "cidr('10.0.0.0/8').containsIP(own.address) && !cidr('10.0.0.0/8').containsIP(ip('::1'))",
        "cidr('10.0.0.0/8').containsCIDR('10.1.0.0/16') && !cidr('10.0.0.0/16').containsCIDR('10.0.0.0/8')",
        "cidr('10.1.2.3/8').masked() == cidr('10.0.0.0/8') && cidr('10.1.2.3/8').ip() == ip(own.address)",
        "cidr('::/64').prefixLength() == 64 && !isCIDR('10.0.0.0') && !isCIDR('10.0.0.0/33')",
        "url('https://u@[::1]:80/a b').getHost() == '[::1]:80' && url('https://[::1]/').getPort() == ''",
        "url('https://[::1]:80/').getHostname() == '::1' && url('/a b').getEscapedPath() == '/a%20b'",
        "url('s3://b/?k=1&k=2').getQuery()['k'] == ['1', '2'] && isURL('/path') && !isURL('../path')",
        "semver('v1.02', true) == semver('1.2.0') && !isSemver('v1.2') && !isSemver('1.02.0')",
        "!format.dns1123Label().validate('a-b').hasValue() && format.uuid().validate(')').hasValue()",
        "format.named('dns1035LabelPrefix').value().validate('a-') == optional.none()",
        "!format.named('other').hasValue() && format.date().validate('2025-02-30').value().size() == 1",
    ],
)
def test_the_libraries_of_kubernetes(expression):
    assert holds(expression) and not holds(f"!({expression})")


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("ip(own.name).family() == 4", "does not appear to be an IPv4"),
        ("own.name.find('(') == ''", "missing"),
        ("[].max() == 1", "empty"),
        ("quantity('1.5').asInteger() == 1", "not a whole number"),
        ("size(lists.range(1000000000)) > 0", "limit of 1,000"),
        ("lists.range(9).map(i, lists.range(9).map(j, [j]).flatten()).flatten() == []", "too large"),
    ],
)
def test_a_function_that_fails_says_why(expression, cause):
    with pytest.raises(ValueError, match=cause):
        holds(expression)
