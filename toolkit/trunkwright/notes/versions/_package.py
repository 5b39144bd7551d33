"""What is released under one version: a package, or else the whole repository."""

from collections.abc import Iterable
from dataclasses import dataclass

from trunkwright import _paths
from trunkwright.notes.versions._tags import (
    Tag,
    TagForms,
    forms_of_package,
    forms_of_repository,
    last_release,
    tag_names,
    version_tags,
)
from trunkwright.notes.versions._version import Version
from trunkwright.settings import VERSION_MARK, Package, roots_of


@dataclass(frozen=True)
class ReleasedPackage:
    """What is released under one version, with the form of its tags and its files."""

    name: str | None
    # None: every file.
    paths: tuple[str, ...] | None
    forms: TagForms
    own_changelog: str | None = None
    versioning: str | None = None
    version_files: tuple[str, ...] = ()

    @property
    def tag_form(self) -> str:
        return self.forms.own

    def tag(self, version: Version) -> str:
        return self.tag_form.replace(VERSION_MARK, str(version))

    def tags(self, names: Iterable[str] | None = None) -> list[Tag]:
        """List its tags in version order, among these names or else the checkout's."""
        names = tag_names() if names is None else list(names)
        forms = {self.tag_form, *self.forms.former}
        return sorted(tag for form in forms for tag in version_tags(form, names))

    def notes_start(
        self, last: Tag | None, end: str, prerelease: str | None
    ) -> Tag | None:
        """Return the tag that the notes start from.

        A final release also lists what its pre-releases did.
        """
        if prerelease or not (last and last.version.is_prerelease):
            return last
        finals = [t for t in self.tags() if t < last and not t.version.is_prerelease]
        return last_release(finals, end)

    @property
    def roots(self) -> list[str]:
        return roots_of(self.paths or ("",))

    def setting(self, key: str, value: str) -> str:
        """Say how to give it that setting."""
        if self.name:
            return f'`{key}: "{value}"` for the package {self.name} in {_paths.CONFIG}'
        return (
            f'`packages: {{NAME: {{paths: [.], {key}: "{value}"}}}}` in {_paths.CONFIG}'
        )


def released_package(package: Package | None) -> ReleasedPackage:
    """Return what is released for one of the config's packages or, with None, for the
    whole repository.
    """
    if package is None:
        return ReleasedPackage(None, None, forms_of_repository())
    forms = forms_of_package(package.name, package.tag, package.paths[:1] == ("*",))
    settings = package.changelog, package.versioning, package.version_files
    return ReleasedPackage(package.name, package.paths, forms, *settings)
