"""Seeded, ordinary edits of a small stack file. Each says what must come of it."""

import copy
import itertools
from dataclasses import dataclass, field

# For each kind of entry: the kind that it stands in, and how many of it there may be at once.
KINDS = {
    "kmsKeys": (None, 2),
    "vaults": (None, 2),
    "keys": ("vaults", 3),
    "secrets": ("vaults", 2),
    "storageAccounts": (None, 1),
    "containers": ("storageAccounts", 2),
    "shares": ("storageAccounts", 1),
}
_SETTINGS = {"keys": {"size": 2048}, "secrets": {"generate": {}}}


@dataclass
class Entry:
    kind: str
    names: list[str]
    """All that it has been called."""
    owner: int | None = None
    settings: dict = field(default_factory=dict)
    key: int | None = None


@dataclass
class File:
    """Entries by a number that no rename changes."""

    entries: dict[int, Entry] = field(default_factory=dict)
    group: dict = field(default_factory=dict)
    consent: list[str] = field(default_factory=list)

    def path(self, number):
        entry = self.entries[number]
        above = "" if entry.owner is None else f"{self.path(entry.owner)}/"
        return f"{above}{entry.kind}/{entry.names[-1]}"

    def within(self, number):
        return {number, *(each for each, entry in self.entries.items() if entry.owner == number)}

    def config(self):
        sections = {}
        for number, entry in self.entries.items():
            held = sections
            for step in self.path(number).split("/"):
                held = held.setdefault(step, {})
            held |= copy.deepcopy(entry.settings)
            if entry.key is not None:
                held["encryptionKey"] = self.path(entry.key).removeprefix("vaults/")
        top = {f"platform:{kind}": sections.get(kind) for kind, (above, _) in KINDS.items() if above is None}
        return top | {
            "platform:resourceGroup": self.group or None,
            "keylatch:allowDelete": self.consent or None,
        }

    def next_draft(self):
        """Consent is for one `up`."""
        draft = copy.deepcopy(self)
        draft.consent = []
        for settings in (draft.group, *(entry.settings for entry in draft.entries.values())):
            settings.pop("allowReplace", None)
        return draft

    def gives_consent(self):
        return self.next_draft() != self


@dataclass
class Edit:
    story: str
    file: File
    passes: bool | None
    """None where either is right."""
    may_lose: set[int] = field(default_factory=set)
    writes_nothing: bool = False
    refreshes: bool = False
    renames_the_stack: bool = False
    target: int | None = None
    """The entry whose KMS key `up` is confined to, with what depends on it."""


class Editor:
    def __init__(self, dice, adopted):
        """`adopted` are the settings of a KMS key that exists."""
        self._dice, self._numbers = dice, itertools.count()
        self._files = [File()]
        for kind in KINDS:
            self._add_to(self.file, kind)
        self.file.entries[self._add_to(self.file, "kmsKeys")].settings = dict(adopted)

    @property
    def file(self):
        """The last that was deployed."""
        return self._files[-1]

    def accept(self, edit):
        self._files.append(edit.file)

    def edit(self):
        edits = (
            *[self._add, self._remove, self._revert, self._change_name] * 2,
            *[self._rename] * 4,
            *(self._move_group, self._replace_key, self._switch_key, self._refresh, self._rename_stack),
        )
        while (edit := self._dice.choice(edits)(self.file.next_draft())) is None:
            pass
        # Taking `allowReplace` off again is a step of its own.
        edit.writes_nothing &= not self.file.gives_consent()
        return edit

    def _name(self):
        return f"name{next(self._numbers)}"

    def _pick(self, file, *kinds):
        numbers = [number for number, entry in file.entries.items() if entry.kind in (kinds or KINDS)]
        return self._dice.choice(numbers) if numbers else None

    def _add_to(self, file, kind):
        above, most = KINDS[kind]
        owner = above and self._pick(file, above)
        if (above and owner is None) or sum(each.kind == kind for each in file.entries.values()) >= most:
            return None
        number = next(self._numbers)
        file.entries[number] = Entry(kind, [self._name()], owner, copy.deepcopy(_SETTINGS.get(kind, {})))
        return number

    def _add(self, file):
        number = self._add_to(file, self._dice.choice([*KINDS]))
        return None if number is None else Edit(f"add {file.path(number)}", file, passes=True)

    def _remove(self, file):
        number = self._pick(file)
        if number is None or any(entry.key in file.within(number) for entry in file.entries.values()):
            return None
        path, gone, is_meant = file.path(number), file.within(number), self._dice.random() < 0.5
        file.entries = {each: entry for each, entry in file.entries.items() if each not in gone}
        if not is_meant:
            return Edit(f"remove {path}", file, passes=False)
        file.consent = [path]
        return Edit(f"remove {path} with consent", file, passes=True, may_lose=gone)

    def _rename(self, file):
        renamed = [number for number, entry in file.entries.items() if len(entry.names) > 1]
        number = self._dice.choice(renamed) if renamed and self._dice.random() < 0.5 else self._pick(file)
        if number is None:
            return None
        entry, path = file.entries[number], file.path(number)
        former = self._dice.choice([entry.names[0], entry.names[0], entry.names[-1], None])
        entry.names.append(self._name())
        entry.settings.pop("renamedFrom", None)
        story = f"rename {path} to {entry.names[-1]}, renamedFrom: {former}"
        if former is None:
            # A vault's object is also known by its `name`.
            by_name = None if "name" in entry.settings else False
            return Edit(story, file, passes="adopt" in entry.settings or by_name)
        entry.settings["renamedFrom"] = former
        return Edit(story, file, passes=True, writes_nothing=True)

    def _revert(self, file):
        if len(self._files) < 2:
            return None
        before = self._files[-2].next_draft()
        undoes_a_rename = _without_names(before) == _without_names(file)
        return Edit("revert", before, passes=undoes_a_rename or None, writes_nothing=undoes_a_rename)

    def _change_name(self, file):
        number = self._pick(file, "vaults", "storageAccounts", "keys", "secrets")
        if number is None:
            return None
        settings, is_meant = file.entries[number].settings, self._dice.random() < 0.5
        settings["name"] = self._name()
        story = f"give {file.path(number)} the name {settings['name']}"
        if not is_meant:
            return Edit(story, file, passes=False)
        settings["allowReplace"] = True
        return Edit(f"{story} with consent", file, passes=True, may_lose=file.within(number))

    def _replace_key(self, file):
        number = self._pick(file, "kmsKeys")
        if number is None or "adopt" in (settings := file.entries[number].settings):
            return None
        settings["multiRegion"] = not settings.get("multiRegion")
        story = f"switch multiRegion of {file.path(number)}"
        if self._dice.random() < 0.3:
            return Edit(story, file, passes=False)
        settings["allowReplace"] = True
        target = self._dice.choice([number, None])
        return Edit(f"{story} with consent, target {target}", file, True, may_lose={number}, target=target)

    def _move_group(self, file):
        if self._pick(file, "vaults", "storageAccounts") is None:
            return None
        file.group = {"name": self._name(), "allowReplace": True}
        return Edit("replace the resource group, with consent for it alone", file, passes=False)

    def _switch_key(self, file):
        account, key = self._pick(file, "storageAccounts"), self._pick(file, "keys")
        if account is None:
            return None
        file.entries[account].key = None if file.entries[account].key == key else key
        return Edit(f"switch the key of {file.path(account)}", file, passes=True)

    def _refresh(self, file):
        return Edit("refresh", file, passes=True, writes_nothing=True, refreshes=True)

    def _rename_stack(self, file):
        return Edit("rename the stack", file, passes=True, writes_nothing=True, renames_the_stack=True)


def _without_names(file):
    entries = {
        number: (entry.key, {key: value for key, value in entry.settings.items() if key != "renamedFrom"})
        for number, entry in file.entries.items()
    }
    return entries, file.group
