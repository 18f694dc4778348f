import pytest

dispatcher = pytest.importorskip("pydispatch.dispatcher")
signals = pytest.importorskip("crawler.spider.scrapy.signals")


@pytest.mark.parametrize("any_signal", [False, True])
@pytest.mark.parametrize("any_sender", [False, True])
def test_a_receiver_that_is_connected_late_or_by_a_wildcard_hears_a_signal(any_signal, any_sender):
    def receiver(word):
        return word

    manager, signal = signals.Signals(object()), object()
    assert manager.send_catch_log(signal, word="early") == []
    way = (dispatcher.Any if any_signal else signal, dispatcher.Any if any_sender else manager.sender)
    dispatcher.connect(receiver, *way)
    assert manager.send_catch_log(signal, word="now") == [(receiver, "now")]
    dispatcher.disconnect(receiver, *way)
    assert manager.send_catch_log(signal, word="late") == []
