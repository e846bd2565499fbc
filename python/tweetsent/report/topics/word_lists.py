"""Words that cannot name a topic. The lists describe a language, and no subject or industry."""

from tweetsent.text.options import STOP_WORDS

# These are never part of a topic.
FUNCTION_WORDS_BY_LANGUAGE = {
    "en": " ".join(STOP_WORDS)
    + """
    above across again against ago ain't aint all almost alone along already also although always
    among amp another anybody anymore anyone anything anyway anywhere apart aren't arent around away
    behind below besides beyond but can't cannot cant cos could've couldn't couldnt coz cuz despite
    didn't didnt doesn't doesnt don don't done dont down either else enough etc even ever every
    everybody everyone everything everywhere except far few further gonna gotta hadn't hasn't hasnt
    haven't havent hes however im instead isn't isnt it'll ive just kinda least less lol lmao lmfao
    many may maybe might more most much must near neither never no nobody none nor not nothing now
    nowhere off often omg once one only onto others otherwise out over per perhaps pls plz please
    quite rather same several shall shes should've shouldn't shouldnt since smh so somebody somehow
    someone something sometimes somewhere soon still such tbh thats theres theyre tho though thru
    thus til till too toward towards under unless up upon ur very via wanna wasn't wasnt weren't
    whatever whats whenever whether whose within without won't wont would've wouldn't wouldnt wtf
    y'all ya yall yeah yep yes yet youre nope oh ok okay hey hi hello dear haha hahaha hmm ugh wow
    yay btw fyi imo idk rt dm thx two three four five six seven eight nine ten twice http https www
    com gt lt quot let early inside outside
    """,
    "es": """al algo ante aquí así bien como con cual cuando del desde donde el ella ellos en entre
    era es esa ese eso esta está están estar estas este esto estos estoy fue ha hace han hasta hay
    la las le les lo los mas más mi mis mucho muy nada ni nos nunca para pero por porque que qué se
    ser si sí siempre sin sobre solo son su sus también tan te tengo tiene todo todos tu un una uno
    ya yo de ahora hoy""",
    "fr": """ai alors au aussi aux avec avoir bien c'est ça ce ces cette comme dans de des du elle
    en encore est et été être faire fait il ils j'ai jamais je la le les leur lui ma mais même mes
    moi mon ne nous ont ou où par pas peu plus pour quand que qui rien sa sans se ses si son sont
    suis sur te toi toujours tous tout très trop tu un une va vous vraiment n'est qu'il""",
    "de": """aber alle alles als auch auf aus bei bin bis das dass dann dem den der des die doch du
    ein eine einem einen einer er es für ganz gibt hab habe haben hat heute hier ich ihr im immer
    ist ja jetzt kann kein keine mal man mehr mein meine mich mir mit nach nicht nichts noch nur
    oder schon sehr sein sich sie sind über um und uns vom von vor war wenn werden wie wieder wir
    wird zu zum zur""",
    "pt": """agora ainda ao aqui até bem com como da das de dos ela ele em essa esse esta está
    estou eu foi hoje isso já mais mas mesmo meu minha muito na nada não nao nem nos nunca os ou
    para pelo por porque pra quando que quem se sem sempre ser seu só sua tá também tão tem ter tô
    todo tudo um uma vai vc você vou""",
    "it": """ad agli ai al alla anche ancora che chi ci come con cosa da dal degli dei del della
    delle di ed gli ha hanno ho il io la le lo ma mai mi molto nel nella non oggi ora per perché
    più poi quando quello questa questo se sempre si solo sono su sua ti tutti tutto un una""",
}

# Verdicts, feelings and insults. Their inflections are excluded too.
EVALUATIVE_WORDS = """
    abysmal adorable adore afraid amaze anger angry annoy appall appreciate appreciation ashamed ass
    asshole atrocious awesome awful bad beautiful best better bitch blame bless bore bravo brilliant
    bs bullshit cheer clueless congrats congratulation cool coolest crap crappy crazy cry cute damn
    delight depress despicable disappoint disappointment disaster disgrace disgraceful disgust
    dislike dope douche dreadful dumb embarrass enjoy entertaining epic excellent exceptional excite
    excitement fab fabulous fail fan fantastic farce fascinating fav fave favorite favourite fear
    fiasco fine fool freak friendly frustrate frustration fuck fuckin fun funniest funny furious
    genius glad good gorgeous grateful great greatest happier happiness happy hate heck hell helpful
    hilarious hope hopeless horrendous horrible horrific idiot impress impressive incompetence
    incompetent incredible insane insanity inspire interest joke joy kid kudos lame laugh like lousy
    love lovely luck lucky mad mess miserable moron nasty nice nightmare nonsense outrageous
    outstanding pathetic perfect phenomenal piss pleasant pleasure poor praise pretty proud
    ridiculous rock rubbish rude sad scare scary screw selfish shambles shame shameful shit shitty
    shock shout shoutout sick silly smart smooth sorry stink stupid suck super superb sweet terrible
    terrific terrify thank thankful thankyou thrill ugly unacceptable unbelievable unfair
    unfortunate unhappy unhelpful unprofessional upset useless weird welcome wonderful woohoo worry
    worse worst wrong yummy
"""

# Common in any collection. They can be part of a phrase, but are no topic alone.
GENERIC_WORDS = """
    able act actual add afternoon agree allow answer appear ask back based became become begin
    believe big bit bring brought buy came care case cause chance change check clear close come
    complete consider continue couple course day deal decide deserve different dr due easy end
    entire evening everyday expect experience fact failure fast feel felt figure find first fix folk
    follow forget forward found friday full gave get give given glad go goes gone got gotten guess
    guy half hand happen hard hear heard help high hit hour hr huge idea important include issue job
    keep kept kind knew know last late later lead learn leave left life line link list little live
    long longer look lot low made make man matter mean meant mention min mind minute moment monday
    month morning move mr mrs multiple nd need new next night non number offer old open part past
    people person pick piece place plan play point possible post ppl problem provide put question
    quick rd read ready real reason remember rest right run said sat saturday saw say second see
    seem seen send sense sent set share short show side single sit situation small sort sound speak
    spend spent st stand start stay stop story strong stuff sunday sure take taken talk tell tf th
    thing think third thought thursday time today together told tomorrow tonight took top total
    tried true try tuesday turn tweet type understand use various want waste watch way wednesday
    week weekend well went whole wish wonder word work world worth write year yesterday yo
"""
