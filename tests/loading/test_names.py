from tracewh.loading.names import demangled


def test_a_name_that_would_expand_to_terabytes_gives_its_function():
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"

    def doubling(times):
        return "_Z1f1aIiiE" + "".join(f"S_IS{digit}_S{digit}_E" for digit in digits[:times])

    assert len(demangled(doubling(8))) == 8150
    assert demangled(doubling(36)) == "f(a)"
