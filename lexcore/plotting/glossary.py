"""What each measure means, and what it would be by chance."""

from typing import NamedTuple


class Term(NamedTuple):
    label: str
    meaning: str
    by_chance: str = ""
    """The chance level in words, where no measure holds it."""
    chance: str = ""
    """The measure that holds the chance level."""


SUBTRACTED = "0, since chance has been subtracted"
UNEVEN = "Not subtracted; above 0 where games are few or use is uneven"
SHUFFLED = "The same figure with the utterances dealt out to the objects at random"
SECOND_HALF = "second_half_"
YES_OR_NO = (
    "arrived",
    "collided",
    "gave_up",
    "wrong_place",
    "converged",
    "tipped",
    "trusted",
    "failed",
)
"""The endings of the measures that are 0 or 1 in any one trial."""

TERMS = {
    "symbol_mi": Term(
        "Information in words",
        "H(Sa;Sb): what one agent's word for a test view tells of the other's. The estimate is "
        "biased upward, so only the part above chance counts.",
        "The same figure with one agent's words moved along the drive, or shuffled",
        "chance_mi",
    ),
    "decoy_bits": Term(
        "Information with a decoy",
        "The bits above chance of agents who learn with the partner out of step: reversed in time "
        "or shifted, whichever does better. Words that only follow the time keep their bits.",
        SUBTRACTED,
    ),
    "disagreement": Term(
        "Disagreement",
        "The share of test views for which the agents' words differ. A lexicon of one word never "
        "disagrees, so read it beside the information.",
        "1 - 1/n for n equally common words",
    ),
    "symbols_used": Term("Words in use", "The words that either agent said on the test views."),
    "word_metres": Term("Metres a word", "The travel for each change of agent a's word."),
    "label_mi": Term(
        "Information about the labels",
        "What agent a's word for a test view tells of the input's label, which no agent saw.",
        "The same figure with the labels moved along the drive",
        "label_chance_mi",
    ),
    "perception_mi": Term(
        "Information in categories",
        "H(Ca;Cb): what one agent's category for a view tells of the other's. Words that name "
        "these categories cannot carry more.",
        "The same figure with one agent's categories moved along the drive, or shuffled",
        "perception_chance_mi",
    ),
    "revisit_bits": Term(
        "Information on revisits",
        "What agent a's word for a place tells of agent b's word on another visit, less chance.",
        SUBTRACTED,
    ),
    "chance_bits": Term("Subtracted as chance", "The same, with the visits paired out of step."),
    "revisit_agreement": Term(
        "Agreement on revisits",
        "The share of revisits on which agent b says the word that agent a said on the other.",
        "The same share with the visits paired at random",
        "chance_agreement",
    ),
    "route_success": Term(
        "Routes found",
        "The share of routes, each ten of agent a's words at steps of 0.5 m, whose end agent b "
        "finds to within 1 m.",
        "The share found by picking a place at random",
        "route_chance",
    ),
    "plain_route_success": Term(
        "Routes found by counting",
        "Routes found, if agent b only counts the words that match its own.",
        "The share found by picking a place at random",
        "route_chance",
    ),
    "pairs": Term("Revisits", "Pairs of views within 0.3 m and 15°, over 10 m of travel apart."),
    "routes": Term("Routes", "The routes that were told."),
    "arrived": Term(
        "Arrived",
        "The share of told routes on which the follower said that it was there, within 1 m of the "
        "goal, and had touched nothing.",
        "See the two controls: words shuffled, and one constant word",
    ),
    "shuffled_arrived": Term(
        "Arrived, words shuffled",
        "The same routes and turns, with each landmark word swapped for another of the vocabulary.",
    ),
    "constant_arrived": Term(
        "Arrived, one constant word",
        "The same routes and turns, with its side's commonest word in place of each landmark.",
    ),
    "distance_arrived": Term(
        "Arrived, told distances",
        "The same routes and turns, with each leg's length, to 0.2 m, in place of its landmarks.",
    ),
    "collided": Term("Collided", "The share of told routes on which the follower hit something."),
    "gave_up": Term("Gave up", "The share on which it said that it was lost."),
    "wrong_place": Term("Wrong place", 'The share on which it said "here" over 1 m from the goal.'),
    "message_words": Term("Words a route", "The turn words and landmark words of a sentence."),
    "message_bits": Term("Message", "Its words, times the logarithm of the vocabulary's size."),
    "route_metres": Term("Route", "The metres that the leader drove to the goal."),
    "driven_metres": Term("Driven", "The metres that the follower drove, searching included."),
    "miss_metres": Term("Miss", "The metres from where the follower stopped to the goal."),
    "discriminative_success": Term(
        "Discriminative success",
        "The share of games in which the speaker had features that set the topic apart.",
        "In the discrimination game, the same among copies of the topic that differ only by noise",
        "discriminative_chance",
    ),
    "training_success": Term(
        "Success in training", "The share of the last tenth of the training games that succeeded."
    ),
    "learning_time": Term(
        "Games to 99%",
        "When success on the objects held out first reached 99%, in trials where it did.",
    ),
    "success_among_all": Term(
        "Success among all objects",
        "The share of frozen games in which the hearer picked a held-out topic from all objects.",
        "The same with the utterance of another of these games",
        "chance_among_all",
    ),
    "topsim": Term(
        "Topographic similarity",
        "The rank correlation between how much two objects differ and how much their words do.",
        SHUFFLED,
        "chance_topsim",
    ),
    "posdis": Term(
        "Positional disentanglement",
        "1 if each position in an utterance tells of one attribute alone. These agents give word "
        "order no meaning, so expect it to be low.",
        SHUFFLED,
        "chance_posdis",
    ),
    "bosdis": Term(
        "Bag-of-symbols disentanglement",
        "1 if each word tells of one attribute alone, wherever it stands in the utterance.",
        SHUFFLED,
        "chance_bosdis",
    ),
    "channels_per_word": Term(
        "Channels a word", "The channels that a word rests on: n for equal weights on n."
    ),
    "communicative_success": Term(
        "Communicative success",
        "The share of games that succeeded. Where the topic is pointed at, even a language of one "
        "word can score well.",
        "The success with one of the last 200 utterances in place of the one said; in a game of "
        "one's own, what its measures give",
        "chance_success",
    ),
    "word_referent_mi": Term(
        "Information about the topic",
        "What an expression tells of the object that it is about, less chance.",
        SUBTRACTED,
    ),
    "coherence": Term(
        "Coherence",
        "How often the hearer would have said what the speaker said. With groups, the two are any "
        "agents, whether or not they meet.",
    ),
    "within_success": Term(
        "Success within groups", "The share of frozen games within a group that succeeded."
    ),
    "between_success": Term(
        "Success between groups",
        "The share of frozen games between agents of different groups that succeeded, whether or "
        "not the groups have met.",
        "With sensors, the same with one of the last 200 utterances in place of the one said",
        "between_chance",
    ),
    "teacher_success": Term(
        "Success with teachers",
        "The share of frozen games between an agent and its teacher that succeeded.",
        "As for communicative success",
    ),
    "linguistic_categories": Term(
        "Linguistic categories",
        "An agent's runs of neighbouring perceptual categories that have one preferred word.",
    ),
    "perceptual_categories": Term(
        "Perceptual categories", "The intervals into which an agent has cut the line of stimuli."
    ),
    "words": Term("Words", "The words that any agent knows at the end."),
    "meanings_per_word": Term("Meanings a word", "The senses that an agent has for each word."),
    "features": Term("Features an agent", "The nodes in an agent's trees, without the roots."),
    "tree_agreement": Term(
        "Agreement between trees",
        "Of the distinctions that either of two agents makes, the share that both make.",
    ),
    "distinctiveness": Term("Distinctiveness", "1 if each meaning stands for one object.", UNEVEN),
    "parsimony": Term("Parsimony", "1 if each object has one meaning.", UNEVEN),
    "specificity": Term("Specificity", "1 if each expression stands for one object.", UNEVEN),
    "consistency": Term("Consistency", "1 if each object has one expression.", UNEVEN),
    "expression_length": Term("Words an expression", "The mean length of what was said."),
    "bounded_games": Term(
        "Bounded games", "Games in which a search reached its limit, and settled for a good set."
    ),
    "same_object": Term(
        "Pointing understood",
        "The share of games in which the pointing led the hearer to the true topic.",
        "1/n among n objects",
    ),
    "true_success": Term(
        "True success",
        "The share of games in which the hearer arrived at the true topic.",
        "1/n among n objects",
    ),
    "sources_found": Term("Sources found", "The share of the true sources that the robots saw."),
    "false_sources": Term("False objects", "The share of the objects seen that were no source."),
    "convergence_time": Term(
        "Games to consensus", "When all agents first had the same names, in trials where they did."
    ),
    "converged": Term("Consensus reached", "The share of trials in which all agents agreed."),
    "tipped": Term(
        "Share of trials tipped",
        "The share of trials in which all took the committed agents' name.",
    ),
    "tipping_time": Term("Games to tip", "When all first held only that name, where they did."),
    "converted": Term("Share converted", "Of the other agents, those that hold only that name."),
    "names_held": Term("Names held", "The names that the agents know, summed over them."),
    "trusted": Term("Map trusted", "1 if the map passed its own checks, and 0 if not."),
    "path_metres": Term("Path", "The metres driven, by the corrected poses."),
    "moved_metres": Term("Drift", "RMS metres between the odometry and the corrected poses."),
    "error_metres": Term("Error", "RMS metres between the corrected poses and the simulator's."),
    "uncertainty_metres": Term("Uncertainty", "The map's own estimate of its RMS error."),
    "wall_conflict": Term("Walls in conflict", "The share of walls that other visits saw through."),
    "worst_wall_conflict": Term("Worst conflict", "That share, in the worst 10 m of travel."),
    "failed": Term("Failed trials", "The share of a sweep's trials that ended in an error."),
    "peak_words": Term("Most words held", "The peak of the names known, summed over the agents."),
}


def term(measure: str) -> Term:
    """A measure that the glossary lacks goes by its own name."""
    if measure.startswith(SECOND_HALF) and (whole := TERMS.get(measure.removeprefix(SECOND_HALF))):
        return whole._replace(
            label=f"{whole.label}, second half",
            meaning=f"{whole.label}, within the half of the travel that was not trained on.",
            chance=whole.chance and SECOND_HALF + whole.chance,
        )
    return TERMS.get(measure, Term(measure, ""))


def may_be_yes_or_no(measure: str) -> bool:
    """Of a user's own measure, only its values can tell."""
    return measure not in TERMS or measure.endswith(YES_OR_NO)
