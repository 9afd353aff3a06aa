from flowdap import Workflow

CITIES = [{"name": f"town {n}", "people": 100, "phone": "47"} for n in range(2000)]
CITIES.append({"name": "Santo Domingo", "people": 5, "phone": "1-809"})


def add_code(city):
    phone = city["phone"]
    code = int(phone)
    return {**city, "code": code}


def add_people(total, city):
    return total + city["people"]


if __name__ == "__main__":
    coded = Workflow("cities").source(CITIES).map(add_code, workers=2)
    print("totals:", sorted(coded.reduce_by(lambda city: city["code"], add_people, 0).collect()))
