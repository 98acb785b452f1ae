"""The difference of two age averages (Burt and Perrett). One photo a person is enough."""

from faceage_dist.aging.method import Change, Task
from faceage_dist.database.averages import Group, averages


def prototype(task: Task) -> Change:
    return difference_of_averages(task, task.group)


def difference_of_averages(task: Task, group: Group) -> Change:
    ages = [task.subject.age, task.target_age]
    task.population.require(*ages)
    before, after = averages(task.population, group, ages)
    support = {
        name: {"people": average.people, "years_off": round(average.years_off, 1)}
        for name, average in (("source", before), ("target", after))
    }
    return Change(after.traits - before.traits, {"basis": "averages", "averages": support})
