"""What to call topics in figures."""

from objdisco import TopicSet


def topic_titles(topic_set: TopicSet) -> list[str]:
    """A title for every topic, the clusters of supervised background included."""
    return [*topic_set.names, *(f"background {k + 1}" for k in range(topic_set.n_pseudo))]
