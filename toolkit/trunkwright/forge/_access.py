"""Where a repository is, and the tokens for it."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Access:
    repository: str
    api_url: str
    graphql_url: str | None
    server_url: str
    token: str = field(repr=False)
    # The job's own GITHUB_TOKEN, for what `token` cannot read.
    job_token: str = field(default="", repr=False)

    @property
    def is_fine_grained(self) -> bool:
        return self.token.startswith("github_pat_")

    def without_secrets(self, text: str) -> str:
        for secret in filter(None, (self.token, self.job_token)):
            text = text.replace(secret, "***")
        return text

    def git_url(self, repository: str) -> str:
        return f"{self.server_url}/{repository}.git"
