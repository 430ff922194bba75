"""Every member beside the bank of filters. A new one is a file that follows `Member`, and a line here."""

from cldssm.members.dssm.member import DeepMember
from cldssm.members.protocol import Member
from cldssm.members.regression.logarithmic import LogarithmicRegression
from cldssm.members.regression.member import CalendarRegression, ControlRegression

# The combiner was pretrained with the first three, in this order. It weighs the later ones by their errors alone.
MEMBERS: list[type[Member]] = [
    CalendarRegression,
    ControlRegression,
    LogarithmicRegression,
    DeepMember,
]
