"""Short prompts for a base model: some to train on, and others that training never sees."""

import json
from pathlib import Path

TRAINING = """The movie was|I walked into the room and|My neighbour told me|This morning the weather
The new restaurant on the corner|After the meeting, she|Our holiday began|The report says that
When I was a child,|The train to the city|He opened the letter and|Yesterday I tried
The teacher looked at|My first day at work|The old house|People in this town|The game last night
I have been thinking about|The doctor said|At the end of the day,|The book is about|Her brother
We drove along the coast and|The company announced|On Sunday mornings|The hotel room|I never thought
The concert started|According to the study,|My phone|The garden behind the school|They decided to
The dinner we had|Last winter|The president spoke about|This product|A man at the station
The children were|In the middle of the night,|The team has|My best friend|The museum
It all started when|The service here|She picked up the|The road to the village|This year I
The album|Nobody expected|The first thing I noticed"""

UNSEEN = """The film opens with|I got home and|My uncle once|Tonight the sky|The little shop
Before the interview, he|Our trip to the mountains|The article claims|When we were students,
The bus was|She read the message and|Last week I bought|The coach turned to|My new job
The bridge over the river|Everyone in the office|The match on Saturday|I keep wondering
The nurse explained|In the end,|The story follows|His sister|We sat by the fire and
The council voted|Every Friday|The apartment|I always believed|The show began|Researchers found
My laptop|The park near the library|They wanted to|The breakfast|Next summer|The mayor said
This camera|A woman in the queue|The guests were|Early in the morning,|The band has"""


def openings(listed):
    return listed.replace("\n", "|").split("|")


def write_prompts(file: Path) -> Path:
    lines = [{"id": f"p{n}", "prompt": text} for n, text in enumerate(openings(TRAINING))]
    file.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return file
