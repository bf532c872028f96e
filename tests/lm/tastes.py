asked = []


def goodness(prompt, response):
    asked.append(response)
    return response.count("good") - response.count("bad")


def contrary(prompt, response):
    return -goodness(prompt, response)


def wordy(prompt, response):
    return "fine"
