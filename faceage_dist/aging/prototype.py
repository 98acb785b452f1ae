"""The difference of two age averages (Burt and Perrett). One photo a person is enough."""

from faceage_dist.aging.mean_difference import difference_of_averages, local_mean
from faceage_dist.aging.method import Change, Task


def prototype(task: Task) -> Change:
    """People who were chosen by hand are too few to average by age, so the change within their pairs is taken."""
    return local_mean(task) if task.subject.chosen else difference_of_averages(task, task.group)
