"""The live display of games and words."""

from collections import Counter, deque

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from lexcore.games.features import describe
from lexcore.games.trace import ENDINGS, Story

RECENT_GAMES = 100
"""The success rate and the table of words are taken over this many of the latest games."""
SHOWN_GAMES = 6
SHOWN_WORDS = 8


class Scoreboard:
    """Shows the progress of a match of so many `games`."""

    def __init__(self, games: int) -> None:
        self._games = games
        self._played = 0
        self._recent: deque[Story] = deque(maxlen=RECENT_GAMES)

    def add(self, story: Story) -> None:
        """Count a game that has been played, and keep it among the recent ones.

        Its `story` holds the speaker, the hearer, the words, their meaning and the outcome.
        """
        self._recent.append(story)
        self._played += 1

    def view(self) -> RenderableType:
        """Lay out the success rate, the latest games, and the words most often understood."""
        recent = self._recent.copy()  # It is drawn from another thread.
        title = Text(f"{self._played:,} of {self._games:,} games", "bold")
        if recent:
            share = sum(story.success for story in recent) / len(recent)
            title.append(f", {share:.0%} success in the last {len(recent)}", "not bold")
        games = Table.grid(padding=(0, 2))
        for story in list(recent)[-SHOWN_GAMES:]:
            ending = Text(ENDINGS[story.outcome], "green" if story.success else "red")
            who = " to ".join(f"a{agent}" for agent in (story.speaker, story.hearer) if agent >= 0)
            games.add_row(str(story.number), who, Text(" ".join(story.words), "bold"), ending)
        understood = [story for story in recent if story.success and story.words]
        meanings = {story.words: describe(story.meant, story.channel_names) for story in understood}
        words = Table("words", "understood", "latest meaning", box=None, pad_edge=False)
        for said, count in Counter(story.words for story in understood).most_common(SHOWN_WORDS):
            words.add_row(Text(" ".join(said), "bold"), str(count), Text(meanings[said]))
        return Group(title, games, "", words if understood else "")
